format: jb-book
root: book/introduction
parts:
  - caption: Results
    chapters:
      - file: book/scoreboard
  - caption: Learn
    chapters:
      - file: book/primer
      - file: notebooks/identification
      - file: notebooks/latent-treatments
      - file: notebooks/overlap-geometry
      - file: notebooks/limited-overlap
      - file: notebooks/confounded-objectives
      - file: notebooks/collecting-preferences
  - caption: Measure
    chapters:
      - file: notebooks/rate-theorem
      - file: notebooks/imperfect-rewrites
      - file: notebooks/typos
      - file: notebooks/correlation-sweep
      - file: notebooks/real-attributes
  - caption: Explain
    chapters:
      - file: notebooks/counterfactual-quality
      - file: notebooks/prompt-ablation
      - file: notebooks/global-sensitivity
      - file: notebooks/representative-examples
  - caption: Repair
    chapters:
      - file: notebooks/invariance
      - file: notebooks/sycophancy
      - file: notebooks/causal-dpo
      - file: notebooks/length-bias
      - file: notebooks/concept-bias
      - file: notebooks/discrimination
  - caption: Beyond the papers
    chapters:
      - file: notebooks/dialect
      - file: notebooks/bias-or-preference
      - file: notebooks/calibrated-rate
      - file: notebooks/reward-hacking
  - caption: Apply
    chapters:
      - file: notebooks/check-preferences
      - file: notebooks/scan
      - file: notebooks/audit
      - file: notebooks/close-the-loop
  - caption: Teach
    chapters:
      - file: book/teaching/guide
      - file: book/teaching/lecture
      - file: book/teaching/unit
      - file: book/teaching/labs
      - file: book/teaching/assignments
      - file: book/movable
      - file: book/glossary
  - caption: Manual
    chapters:
      - file: docs/running
      - file: docs/scanning
      - file: docs/auditing
      - file: docs/explaining
      - file: docs/training
      - file: docs/files
      - file: docs/models
      - file: docs/api
      - file: docs/limits
      - file: docs/contributing
      - file: book/credits
      - file: book/references
