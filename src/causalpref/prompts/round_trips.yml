# What the rewriter and the judge of a round trip are told, whatever the attribute.

# For an attribute that a user describes in a sentence.
described: |-
  Edit the text as little as you can, so that this is {truth} of it: {statement}
  Keep everything else, and its length. Reply with the edited text alone.
topic: This text is about {topic}.

# Added to the instruction after a failed flip.
retry: This is try {number}, so be bolder.
insist: "Your version must make this plain: {statement}"

# The placebo.
paraphrase: Say the same thing in slightly different words. Reply with the text alone.
paraphrase_examples:
  - [the bus came late, the bus arrived late]
  - [We loved the view. It was huge., We adored the view. It was enormous.]

# To give a long reply an attribute, one of these is put before it, and only that is rewritten.
# Few begin with "I", which a small model only turns into "You".
neutral_sentences:
  - Here is my answer.
  - The reply is below.
  - This can be set out as follows.
  - There are a few things to say on this.
  - The answer comes in a few parts.
  - The main points come next.
  - A response is written below.
  - Here is what I can tell you.
  - We can take this a piece at a time.
  - What follows deals with the request.
  - The beginning is the place to start.
  - The details are given here.
  - This is how I would put it.
  - Here are some thoughts on the subject.
  - An account of it follows.
  - Now to the matter at hand.

# For a judge that is an instruction model.
judge: |-
  Is this statement true of the text that follows? {statement}
  Answer yes or no.
