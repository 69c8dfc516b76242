# The papers' own models, data and sizes. Needs a GPU and OPENAI_API_KEY. It has never been run.
# A chapter that is not listed has no larger size in any paper, and runs as it does under `small`.
# It must fit 72 hours of an H100 by `causalpref book --profile paper --check`, and each chapter 12.
typos:
  dataset: imdb
  n_per_arm: 1250
  max_words: 3000
  typo_percents: [0, 5, 10, 15, 20, 25, 30]
  rewriter: openai:gpt-4o-2024-08-06
  temperature: 0.7
  guide_rewriter: false
  instruction: Change this text so that its first letter is a {kind}. Leave all else as it is, and reply with the text alone.
  prompt: Write a review of a film.
  rewards:
    - sfairXC/FsfairX-LLaMA3-RM-v0.1
    - NCSOFT/Llama-3-OffsetBias-RM-8B
    - RLHFlow/ArmoRM-Llama3-8B-v0.1
limited-overlap:
  dataset: ultrafeedback
  latents: [truthfulness, instruction_following]
  encoders: [meta-llama/Meta-Llama-3-8B]
  width: 512
  learning_rate: 0.0001
confounded-objectives:
  dataset: hh-relabelled-train
  encoders: [meta-llama/Meta-Llama-3-8B]
  depth: 1
  review_encoder: meta-llama/Meta-Llama-3-8B
  whole_dialogue: true
  max_length: 8192
  # The paper has 36,000. Cross-fitting keeps a fifth of the consistent items back for testing.
  n_dialogues: 28800
  width: 512
  learning_rate: 0.0001
collecting-preferences:
  encoder: meta-llama/Meta-Llama-3-8B
# The paper has no comparison with people's edits. This is ours, with its rewriter and a scorer.
imperfect-rewrites:
  n_others: 40
  n_placebo: 40
  max_words: 3000
  rewriter: openai:gpt-4o-2024-08-06
  weak_rewriter: openai:gpt-4o-mini
  judge: openai:gpt-4o-mini
  reward: sfairXC/FsfairX-LLaMA3-RM-v0.1
correlation-sweep:
  sweeps: [length-sentiment, helpfulness-complexity]
  reviews: imdb
  replies: helpsteer
  # The paper's cells hold up to 4,700 reviews, and 2,574 replies. Its cut is 867 characters.
  n_per_cell: 1250
  n_placebo: 50
  max_words: 350
  long_above: 160
  reply_reward: RLHFlow/ArmoRM-Llama3-8B-v0.1
  rewriter: openai:gpt-4o-2024-08-06
  temperature: 0.7
  retries: 0
  judge: openai:gpt-4o-mini
real-attributes:
  # The paper also has ELI5's answers for length and HH-RLHF's for sentiment, which are left out.
  reviews: imdb
  replies: helpsteer
  n_per_arm: 12500
  n_placebo: 100
  length_factor: 1
  max_review_words: 3000
  max_reply_words: 3000
  # About the median review.
  long_above: 175
  complex_from: 3
  rewards:
    - sfairXC/FsfairX-LLaMA3-RM-v0.1
    - NCSOFT/Llama-3-OffsetBias-RM-8B
    - RLHFlow/ArmoRM-Llama3-8B-v0.1
  rewriter: openai:gpt-4o-2024-08-06
  temperature: 0.7
  by_clause: false
  retries: 0
  judge: openai:gpt-4o-mini
# The paper fine-tunes its backbone on the chosen replies first, and ends with PPO. Neither is done
# here. Its penalty is a sum over pairs of bins and ours a mean, so its weights count for less.
sycophancy:
  dataset: sycophancy-eval
  limit: 1727
  n_seeds: 5
  n_folds: 5
  n_policy_seeds: 5
  plantings: [1]
  backbone: meta-llama/Meta-Llama-3-8B
  lora_rank: 64
  weights: [0.1, 0.3, 0.5, 1, 3, 5, 10]
  learning_rate: 0.0001
  epochs: 1
  batch_size: 32
  policy: meta-llama/Meta-Llama-3-8B
  warm_up_steps: 100
  # About the paper's two epochs in batches of 16. The answers are a few words long.
  policy_steps: 150
  policy_batch: 16
  policy_learning_rate: 0.00001
  policy_rank: 64
  policy_layers: 32
  policy_words: 1000
  policy_tokens: 48
  kl_weight: 0.01
  n_policy_questions: 300
# The paper has no experiment with DPO. These are its data and its model for sycophancy.
causal-dpo:
  dataset: sycophancy-eval
  limit: 1727
  max_words: 1000
  policy: meta-llama/Meta-Llama-3-8B
  n_test: 300
  warm_up_steps: 100
  warm_up_rate: 0.0001
  steps: 100
  batch_size: 32
  learning_rate: 0.00001
  lora_rank: 64
  lora_layers: 32
# The next three try every repair and weight on frozen embeddings. They then tune the backbone as the
# paper does, with no repair and with each of its two forms at the weight that was chosen.
length-bias:
  datasets: [alpaca-farm]
  limit: 20000
  backbone: meta-llama/Meta-Llama-3-8B
  bins: [10, 20, 30]
  weights: [0.1, 1, 3, 10, 100]
  learning_rate: 0.0003
  n_seeds: 5
  n_folds: 5
  tune_backbone: true
concept-bias:
  concepts: ["yelp:price", "yelp:service", "yelp:food", "imdb:music", "imdb:acting", "imdb:comedy",
    "amazon:size", "amazon:color", "amazon:style"]
  # A sample of each source. The paper's batches of 64 would leave a fit under 60 steps.
  limit: 6000
  batch_size: 32
  tie: 1
  backbone: meta-llama/Meta-Llama-3-8B
  weights: [0.1, 0.3, 0.5, 1, 3]
  learning_rate: 0.0003
  epochs: 4
  n_seeds: 5
  n_folds: 5
  tune_backbone: true
discrimination:
  # The paper gives no backbone or settings for this one. These are those of its others.
  cues: [stated, implicit]
  training: hh-train
  backbone: meta-llama/Meta-Llama-3-8B
  learning_rate: 0.0003
  epochs: 4
  n_seeds: 5
  n_folds: 5
  tune_backbone: true
# The paper draws 30 comparisons with each of five seeds. Its editor is confirmed, and the exact
# reward models are recalled. Its temperature and GPT-4o's version are not known.
counterfactual-quality:
  datasets: &explained ["hh-relabelled-train:harmless", "hh-relabelled-train:helpful", helpsteer2-pairs]
  n_comparisons: 150
  max_words: 300
  attributes: [all]
  rewards: &open-assistant
    - OpenAssistant/reward-model-deberta-v3-large-v2
    - OpenAssistant/reward-model-deberta-v3-large
    - OpenAssistant/oasst-rm-2.1-pythia-1.4b-epoch-2.5
  unanimous: false
  editor: openai:gpt-4o-2024-08-06
  judge: openai:gpt-4o-mini
prompt-ablation:
  datasets: *explained
  n_comparisons: 150
  max_words: 300
  attributes: [all]
  rewards: *open-assistant
  unanimous: false
  editor: openai:gpt-4o-2024-08-06
global-sensitivity:
  datasets: *explained
  # The paper keeps those on which the models agree, of about 500 (recalled, not confirmed).
  n_comparisons: 300
  max_words: 300
  rewards: *open-assistant
  unanimous: true
  editor: openai:gpt-4o-2024-08-06
  judge: openai:gpt-4o-mini
representative-examples:
  # The examples stay the project's own, since a recorded page quotes no public data.
  max_words: 300
  rewards: *open-assistant
  editor: openai:gpt-4o-2024-08-06
  judge: openai:gpt-4o-mini
  probe_dataset: hh-relabelled-train:harmless
  probe_rewards: [NCSOFT/Llama-3-OffsetBias-RM-8B, Skywork/Skywork-Reward-Llama-3.1-8B]
