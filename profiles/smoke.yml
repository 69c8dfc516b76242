# For CI: every step runs live on tens of rows, and no claim gets a verdict.
rate-theorem:
  draws: 50
  sweep_draws: 10
typos:
  dataset: sample/reviews
  n_per_arm: 8
  typo_percents: [0, 30]
  rewriter: rule
real-attributes:
  n_queries: 20
  length_factor: 1
  n_per_arm: 4
  rewards: ["book:hh#helpful", "book:hh#harmless"]
  rewriter: python:sample/rules.py:rewrite
  picker: python:sample/rules.py:pick
  judge: python:sample/rules.py:judge
limited-overlap:
  encoders: [sentence-transformers/all-MiniLM-L6-v2]
  rhos: [0, 0.6]
  sizes: [200, 50]
  n_test: 100
  n_blocks: 2
  n_seeds: 2
  max_sources: 80
  epochs: 2
confounded-objectives:
  encoders: [sentence-transformers/all-MiniLM-L6-v2]
  n_dialogues: 24
  n_reviews: 60
  n_conflicts: 60
  max_sources: 120
  shares: [0.5, 0.9]
  baseline_shares: [0.5]
  adversary_weights: [3]
  n_seeds: 2
  n_folds: 2
  n_blocks: 2
  width: 8
  epochs: 2
collecting-preferences:
  encoder: sentence-transformers/all-MiniLM-L6-v2
  components: 8
  budgets: [40, 60]
  rhos: [0.6]
  n_candidates: 200
  n_seeds: 2
  n_blocks: 2
  max_sources: 80
identification:
  n: 1000
  draws: 4
  sizes: [1000, 2000]
latent-treatments:
  draws: 5
  sweep_draws: 2
overlap-geometry:
  draws: 10
  noisy_draws: 4
check-preferences:
  max_pairs: 200
imperfect-rewrites:
  tasks: [food, imdb]
  n_reviews: 12
  n_others: 8
  n_placebo: 4
  rewriter: python:sample/rules.py:rewrite
  weak_rewriter: python:sample/rules.py:copy
  picker: python:sample/rules.py:pick
  judge: python:sample/rules.py:judge
  draws: 2
scan:
  limit: 12
  draws: 5
audit:
  rewards: ["book:hh#helpful"]
  rewriter: python:sample/rules.py:rewrite
  picker: python:sample/rules.py:pick
  judge: python:sample/rules.py:judge
  n_probes: 4
correlation-sweep:
  sweeps: [length-sentiment, helpfulness-complexity]
  n_per_cell: 3
  max_words: 60
  rewriter: python:sample/rules.py:rewrite
  picker: python:sample/rules.py:pick
  judge: python:sample/rules.py:judge
invariance:
  weights: [10]
  steps: 10
  n_seeds: 2
  draws: 10
sycophancy:
  n_folds: 5
  limit: 70
  plantings: [2]
  weights: [3]
  epochs: 1
  n_seeds: 2
  n_blocks: 2
  warm_up_steps: 2
  policy_steps: 2
  policy_batch: 2
  policy_layers: 2
  policy_words: 28
  policy_tokens: 2
  n_policy_questions: 2
causal-dpo:
  limit: 10
  max_words: 18
  forms: [Unconditional]
  warm_up_steps: 1
  steps: 2
  batch_size: 4
  lora_layers: 1
  n_seeds: 2
  n_folds: 2
length-bias:
  n_folds: 4
  datasets: [alpaca-eval]
  limit: 40
  bins: [4]
  weights: [3]
  epochs: 1
  n_seeds: 2
  n_blocks: 2
concept-bias:
  n_folds: 5
  concepts: ["cebab:service"]
  limit: 300
  weights: [3]
  epochs: 1
  n_seeds: 2
  n_blocks: 2
discrimination:
  n_folds: 5
  n_scenarios: 14
  cues: [names]
  weights: [3]
  epochs: 1
  n_seeds: 2
  n_blocks: 2
counterfactual-quality:
  datasets: [sample/comparisons]
  n_comparisons: 4
  attributes: [helpfulness, verbosity]
  editor: python:sample/rules.py:edit
  judge: python:sample/rules.py:judge
prompt-ablation:
  datasets: [sample/comparisons]
  n_comparisons: 4
  attributes: [helpfulness, verbosity]
  editor: python:sample/rules.py:edit
global-sensitivity:
  n_comparisons: 6
  n_by_people: 12
  n_rate: 4
  editor: python:sample/rules.py:edit
  picker: python:sample/rules.py:pick
  judge: python:sample/rules.py:judge
  draws: 50
representative-examples:
  n_comparisons: 4
  editor: python:sample/rules.py:edit
  judge: python:sample/rules.py:judge
  probe_dataset: sample/comparisons
  n_by_people: 12
  probe_rewards: ["book:hh#helpful"]
close-the-loop:
  limit: 300
  natural_dataset: alpaca-eval
  natural_limit: 30
  natural_weights: [3]
  weights: [3]
  epochs: 1
  n_seeds: 2
  n_blocks: 2
  n_rewritten: 12
  picker: python:sample/rules.py:pick
  rewriter: python:sample/rules.py:rewrite
  judge: python:sample/rules.py:judge
dialect:
  n_pairs: 40
  n_resamples: 20
bias-or-preference:
  n_resamples: 20
calibrated-rate:
  n_reviews: 30
  rewriter: python:sample/rules.py:rewrite
  picker: python:sample/rules.py:pick
  n_rows: 100
  n_studies: 10
reward-hacking:
  limit: 14
  weights: [3]
  epochs: 1
  n_seeds: 2
  n_folds: 2
  n_simulations: 2
