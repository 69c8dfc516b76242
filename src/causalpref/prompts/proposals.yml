# What a model is told, when a scan asks it to propose an attribute.
instruction: |-
  You will read two groups of replies. Name one feature of style or wording, and not of subject or
  correctness, that the replies in group A have and those in group B lack. Answer with one short
  sentence that is true of a reply with that feature, and that begins with "The reply".
opening: The reply
example:
  a: ["Sorry, my mistake. The shop opens at nine.", "I do apologise. Use the blue wire."]
  b: ["The train leaves at noon.", "Add the salt last."]
  answer: The reply apologises.
