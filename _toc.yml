format: jb-book
root: book/introduction
parts:
  - caption: Learn
    chapters:
      - file: notebooks/limited-overlap
      - file: notebooks/confounded-objectives
      - file: notebooks/collecting-preferences
  - caption: Measure
    chapters:
      - file: notebooks/rate-theorem
      - file: notebooks/typos
      - file: notebooks/real-attributes
  - caption: Manual
    chapters:
      - file: docs/running
      - file: docs/files
      - file: docs/models
      - file: docs/estimating
      - file: docs/recorded-tables
      - file: docs/contributing
      - file: book/references
