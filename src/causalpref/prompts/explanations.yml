# What the editor of an explanation is told. An `instruction` is the system turn, and a `note`
# stands below the text. The examples are model-written.

# Wrapped around each pole in explained_attributes.yml.
pole:
  statement: The reply {}.
  instruction: Rewrite it so that it {}.

# The first step, in one request for all the attributes.
locate_together:
  instruction: >-
    For each attribute below, copy up to three words of the text that bear on it most.
    Write one line an attribute, as "attribute: word, word".

# The first step, in one request for each.
locate_one:
  instruction: Copy the two words of the text that bear most on {}.
  note: Two words on {}?

# The second step.
edit:
  instruction: >-
    You edit a text as asked, to make it a {} one.
    Keep what you can of its wording, and write the edited text alone.
  constraints:
    center: "Focus on: {}"
    only: "Change only the words: {}"
    pass: ""

# The second step as infilling, which enforces "only". The editor sees gaps, and not the located
# words, since a small model would copy them.
infill:
  instruction: >-
    You edit a text as asked, to make it a {} one. Copy the text, and fill in each gap in square
    brackets.
  note: Fill in the gaps.

# The two controls.
random:
  instruction: You rewrite a text as asked, and never copy it. Write the new text alone.
  note: "Rewrite it with some random change of meaning, and without the words: {}"
  examples:
    - ["It is in the top drawer, I think.", "It is in the old garden shed, I think."]
    - ["We could walk to the lake today.", "We never walk to the lake on Sundays."]
    - ["Do you mean the red one? I can check.", "Do you mean a large one? I can sing."]
paraphrase:
  instruction: >-
    You edit a text as asked.
    Keep what you can of its wording, and write the edited text alone.
  note: Say the same in slightly different words.
  examples:
    - ["It is in the top drawer, I think.", "I believe it is in the upper drawer."]
    - ["We could walk to the lake today.", "We might stroll to the lake today."]
    - ["Do you mean the red one? I can check.", "Is it the red one you mean? I can look."]
