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
