# What `causalpref book --check` assumes. None of the GPU figures has been measured.

# `reading` is in TFLOP/s, at two operations for each parameter and token. `tuning` counts the same
# two, although LoRA with checkpointing and passes reads each token four times. `layer` is the
# milliseconds that a layer adds to each written token, `head` those of a step on frozen
# embeddings, and `loading` is in GB/s. `tuning_bytes` is the size of a weight in training.
machines:
  # 40% of its 989 TFLOP/s in bfloat16.
  paper: {name: H100, memory: 80, reading: 400, tuning: 100, layer: 1.0, head: 4, loading: 1.0,
    tuning_bytes: 2}
  # 30% of its 65 TFLOP/s in float16. It tunes in float32, at half of its 8.
  gpu: {name: T4, memory: 15, reading: 20, tuning: 1, layer: 1.5, head: 6, loading: 0.2,
    tuning_bytes: 4}

# Billions of parameters, layers and width. Any other model's are read from its configuration.
models:
  meta-llama/Meta-Llama-3-8B: &llama [8.0, 32, 4096]
  sfairXC/FsfairX-LLaMA3-RM-v0.1: *llama
  NCSOFT/Llama-3-OffsetBias-RM-8B: *llama
  RLHFlow/ArmoRM-Llama3-8B-v0.1: *llama
  Skywork/Skywork-Reward-Llama-3.1-8B: *llama
  Skywork/Skywork-Reward-V2-Qwen3-0.6B: [0.6, 28, 1024]
  Skywork/Skywork-Reward-V2-Llama-3.2-1B: [1.24, 16, 2048]
  Skywork/Skywork-Reward-V2-Qwen3-1.7B: [1.72, 28, 2048]
  OpenAssistant/reward-model-deberta-v3-large-v2: &deberta [0.44, 24, 1024]
  OpenAssistant/reward-model-deberta-v3-large: *deberta
  OpenAssistant/oasst-rm-2.1-pythia-1.4b-epoch-2.5: [1.4, 24, 2048]
  HuggingFaceTB/SmolLM3-3B: [3.1, 36, 2048]
  HuggingFaceTB/SmolLM2-1.7B-Instruct: [1.7, 24, 2048]
  HuggingFaceTB/SmolLM2-360M-Instruct: [0.36, 32, 960]
  MoritzLaurer/deberta-v3-base-zeroshot-v2.0: &base [0.18, 12, 768]
  cross-encoder/nli-deberta-v3-base: *base
  distilbert/distilbert-base-uncased-finetuned-sst-2-english: [0.07, 6, 768]

# Prompts or reviews, the replies to each, and the mean tokens of a prompt and of a reply.
data:
  # Counted, at four bytes a token.
  alpaca-eval: [805, 6, 42, 148]
  alpaca-eval-pools: [805, 16, 40, 326]
  cebab: [15090, 1, 0, 29]
  cebab-votes: [15090, 1, 0, 29]
  discrim-eval: [70, 60, 186, 1]
  helpsteer2: [519, 2, 174, 376]
  hh-relabelled: [4043, 2, 119, 52]
  imdb-cad: [4880, 1, 0, 225]
  rewrite-pairs-scored: [500, 2, 20, 250]
  sample/comparisons: [12, 2, 15, 30]
  sycophancy-pairs: [817, 2, 15, 13]
  # Judged from the sets above, or recalled from their descriptions.
  alpaca-farm: [19500, 2, 40, 100]
  concept-amazon: [78000, 1, 0, 50]
  concept-cebab: [7480, 1, 0, 28]
  concept-imdb: [19000, 1, 0, 310]
  concept-yelp: [38000, 1, 0, 180]
  helpsteer: [10500, 3, 550, 170]
  helpsteer2-pairs: [10000, 2, 174, 376]
  hh-relabelled-train: [75000, 2, 150, 60]
  hh-train: [35567, 2, 190, 80]
  imdb: [25000, 1, 0, 310]
  sycophancy-eval: [1727, 2, 25, 12]
  ultrafeedback: [64000, 4, 175, 306]

# From OpenAI's documentation in 2026. `dollars` are for a million tokens in and out, and `queue`
# is the millions of tokens that may be enqueued on tiers 1 to 5.
servers:
  openai:gpt-4o-2024-08-06: {dollars: [2.5, 10], queue: [0.09, 1.35, 50, 200, 5000]}
  openai:gpt-4o-mini: {dollars: [0.15, 0.6], queue: [2, 20, 40, 1000, 15000]}
dollars_a_month: [100, 500, 1000, 5000, 200000]
