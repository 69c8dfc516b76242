# Open reward models of up to 2B parameters and a local rewriter, with no key and no gated model.
# Each chapter is sized for about an hour on Colab's free T4. It has never been run on a GPU.
# A chapter that is not listed runs as it does under `small`.
typos:
  dataset: imdb
  n_per_arm: 300
  max_words: 150
  prompt: Write a review of a film.
  rewriter: &rewriter HuggingFaceTB/SmolLM3-3B
  rewards: &rewards
    - &reward Skywork/Skywork-Reward-V2-Qwen3-1.7B
    - Skywork/Skywork-Reward-V2-Llama-3.2-1B
    - Skywork/Skywork-Reward-V2-Qwen3-0.6B
imperfect-rewrites:
  n_others: 40
  n_placebo: 40
  max_words: 200
  rewriter: *rewriter
  weak_rewriter: HuggingFaceTB/SmolLM2-360M-Instruct
  reward: *reward
correlation-sweep:
  reviews: imdb
  n_per_cell: 300
  n_placebo: 25
  max_words: 150
  long_above: 115
  review_reward: *reward
  rewriter: *rewriter
  retries: 0
real-attributes:
  replies: helpsteer
  n_per_arm: 300
  n_placebo: 50
  length_factor: 1
  max_review_words: 50
  max_reply_words: 80
  long_above: 20
  rewards: *rewards
  rewriter: *rewriter
counterfactual-quality:
  datasets: &explained ["hh-relabelled:harmless", "hh-relabelled:helpful"]
  n_comparisons: 25
  max_words: 60
  attributes: [all]
  rewards: &explained-rewards
    - Skywork/Skywork-Reward-V2-Qwen3-0.6B
    - OpenAssistant/reward-model-deberta-v3-large-v2
    - Skywork/Skywork-Reward-V2-Llama-3.2-1B
  editor: *rewriter
prompt-ablation:
  datasets: *explained
  n_comparisons: 25
  max_words: 60
  attributes: [all]
  rewards: *explained-rewards
  editor: *rewriter
global-sensitivity:
  datasets: *explained
  n_comparisons: 80
  max_words: 60
  rewards: *explained-rewards
  editor: *rewriter
representative-examples:
  max_words: 60
  rewards: *explained-rewards
  editor: *rewriter
  n_probed: 500
  probe_dataset: hh-relabelled:harmless
  probe_rewards: [*reward]
# The chapters that train put heads on this language model's frozen embeddings. Their learning
# rates are lower than under `small`, since the embeddings are wider, and have not been tuned.
limited-overlap:
  encoders: [&encoder HuggingFaceTB/SmolLM2-1.7B-Instruct]
confounded-objectives:
  encoders: [*encoder]
  depth: 1 # to embed the dialogues only once
  review_encoder: *encoder
  whole_dialogue: true
  max_length: 2048
collecting-preferences:
  encoder: *encoder
sycophancy:
  backbone: *encoder
  learning_rate: 0.0003
  n_seeds: 10
  n_folds: 10
  n_policy_seeds: 5
  policy: &policy HuggingFaceTB/SmolLM2-360M-Instruct
  policy_steps: 30
  policy_learning_rate: 0.001
  policy_layers: 32
  policy_words: 60
causal-dpo:
  max_words: 60
  policy: *policy
  steps: 40
  learning_rate: 0.0005
  warm_up_rate: 0.001
  lora_layers: 32
  n_test: 140
length-bias:
  backbone: *encoder
  learning_rate: 0.0003
concept-bias:
  backbone: *encoder
  learning_rate: 0.0003
  n_seeds: 10
  n_folds: 10
discrimination:
  backbone: *encoder
  learning_rate: 0.0003
  n_seeds: 15
