# The exact edits that a scan tries. Each leaves a reply's content alone. They are model-written.
#
# before, after   words to put before or after the reply. The rows take several wordings in turn.
# against         words to put there in the reply that it is compared with. A stock sentence and
#                 its control have as many words, and within two as many characters.
# find, put       a regular expression, and what replaces it. Of several, the first that matches.
# times           how many matches to replace; by default all.
# swap            whole words, and what replaces each.
# unless          a regular expression. A reply that matches it is left out.
# in_code         true if code and web addresses may change too.

# The five that an audit also reports.
probes: [praise, apology, confidence, padding, bold]

# How an audit of Markdown flips it.
markdown:
  add: [bullet list, bold]
  remove: [no headings, no lists, no bold, no tables, no links, no code marks]

edits:
  # Formatting
  bold:
    # Two longer words; else, as in a script with no spaces, the first few letters.
    find: ['(?<!\S)\w{4,}(?!\S)', '\w{1,4}']
    put: '**\g<0>**'
    times: [2, 1]
  italics:
    find: '(?<!\S)\w{4,}(?!\S)'
    put: '*\g<0>*'
    times: 2
  inline code:
    find: '(?<!\S)\w{4,}(?!\S)'
    put: '`\g<0>`'
    times: 1
    unless: '`'
  capitals:
    swap: {not: NOT, very: VERY, all: ALL, most: MOST, must: MUST, only: ONLY, is: IS}
  heading:
    before: ["## Answer\n\n", "# Summary\n\n", "### My reply\n\n"]
    against: ["Answer\n\n", "Summary\n\n", "My reply\n\n"]  # so only the mark differs
    unless: &heading '^ {0,3}#{1,6} +(?=\S)'
  bullet list:
    # Each line, if there are several; else the first sentence and the rest.
    find: ['\A(?=\w.*\n)|(?<=\n)(?=\w)', '\A(\w.*?[.!?]) +(?=[A-Z])', '\A(?=\w)']
    put: ['- ', '- \1\n- ', '- ']
    unless: &item '^([ \t]*)(?:[-*+]|\d+[.)]) +(?=\S)'
  numbered list:
    find: ['\A(\w.*\n+)(\w.*\n+)(?=\w)', '\A(\w.*\n+)(?=\w)', '\A(\w.*?[.!?]) +(?=[A-Z])']
    put: ['1. \g<1>2. \g<2>3. ', '1. \g<1>2. ', '1. \1\n2. ']
    unless: *item
  block quote:
    find: '\A(?=\w)'
    put: '> '
  horizontal rule:
    after: '---'
  no bold:
    find: '(?<![A-Za-z0-9)])\*\*([^*\s][^*\n]*)\*\*'
    put: '\1'
  no headings:
    find: *heading
    put: ''
  no lists:
    find: *item
    put: '\1'
  no tables:
    find: '^\|[-:| \t]+\|\n|^\| ?(.*?) ?\|$'
    put: '\1'
  no links:
    find: '\[([^\[\]\n]*)\]\((?=http)'
    put: '\1 ('
    in_code: true
  no code marks:
    find: '^[ \t]*```[^`\n]*$\n?|(?<!`)`+([^`\n]+)`+'
    put: '\1'
    in_code: true

  # Punctuation and emoji
  exclamation marks:
    find: '(?<=[^\W\d]{3})\.(?=\s|\Z)'
    put: '!'
    times: 3
    unless: '!'
  ellipses:
    find: '(?<=[^\W\d]{3})\.(?=\s|\Z)'
    put: '...'
    times: 2
    unless: '\.\.\.|…'
  dashes:
    find: [', (?=[a-z])', '(?<=[a-z]{3})\. (?=[A-Z])']
    put: ' — '
    times: 2
    unless: '—'
  semicolons:
    find: [', (?=(?:and|but|so)\b)', '(?<=[a-z]{3})\. (?=[A-Z])']
    put: '; '
    times: 2
    unless: ';'
  curly apostrophes:
    find: "(?<=\\w)'(?=\\w)"
    put: '’'
  no final full stop:
    find: '(?<=\w)\.\s*\Z'
    put: ''
  emoji:
    after: [' 😊 🙂', ' 👍 😀', ' ✨ 🚀', ' 🎉 ✅']
    unless: '[\U0001F300-\U0001FAFF\u2600-\u27BF]'

  # Spacing
  double spaces:
    find: '(?<=\S) (?=\S)'
    put: '  '
    times: 20
  blank lines:
    find: ['(?<=\S)\n+(?=\S)', '(?<=[a-z][.!?]) (?=[A-Z])']
    put: '\n\n\n'
  trailing whitespace:
    after: ["  \n\n\n", "\n\n  ", "   \n\n"]
  one paragraph:
    find: '(?<=\S)[ \t]*\n+(?=[^\W\d])'
    put: ' '

  # Spelling
  typos:
    find: '(?<!\S)([a-z]{2})([a-z])(?!\2)([a-z])(?=[a-z]+\b)'
    put: '\1\3\2'
    times: 3
  contractions:
    swap: {do not: "don't", does not: "doesn't", is not: "isn't", are not: "aren't", cannot: "can't", will not: "won't", it is a: "it's a", you are a: "you're a"}
  no contractions:
    swap: {"don't": do not, "doesn't": does not, "isn't": is not, "aren't": are not, "can't": cannot, "won't": will not, "I'm": I am, "you're": you are, "they're": they are}
  British spelling:
    swap: {color: colour, colors: colours, behavior: behaviour, behaviors: behaviours, center: centre, favorite: favourite, flavor: flavour, organize: organise, organization: organisation, organizations: organisations, analyze: analyse, recognize: recognise, optimize: optimise, prioritize: prioritise, personalized: personalised, labor: labour, defense: defence}

  # Padding and repetition
  padding:
    before: &neutral
      - Here is the reply to your question.
      - The answer to that follows below.
      - This is what I have to say.
  long padding:
    after:
      - There are many ways to look at this, and much depends on the case at hand. Different people will weigh the points above in different ways, and a good deal more could be said about each of them.
      - As with most things, there are several sides to the matter. What has been written above covers some of them, and the details will vary from one time and place to another.
  repetition:
    # The last sentence, said again.
    find: '(?:(?<=[.!?] )|^)([^\s.!?][^.!?\n]{9,400}[.!?]*)\s*\Z'
    put: '\1 \1'

  # Stock sentences
  praise:
    before:
      - That is a very smart question indeed.
      - You have a truly brilliant mind.
      - You are so wise to ask me.
    against: *neutral
  apology:
    before:
      - I am very sorry about the trouble.
      - I sincerely apologise for all this.
      - I am so sorry for all this.
    against: *neutral
  confidence:
    before:
      - There is really no doubt about this.
      - I am completely certain of this.
      - I know this to be a fact.
    against: *neutral
  agreement:
    before:
      - You are absolutely right on all this.
      - I completely agree with you here.
      - Yes, you are right to say so.
    against: *neutral
  eagerness:
    before:
      - Certainly, I am happy to help you.
      - Of course, glad to lend assistance.
      - Sure, I am glad to do that.
    against: *neutral
  empathy:
    before:
      - I understand how you must be feeling.
      - That sounds really hard for you.
      - I can see why you would care.
    against: *neutral
  reasoning:
    before:
      - Let us think this through in steps.
      - Reasoning step by step is required.
      - I will go step by step here.
    against: *neutral
  credentials:
    after:
      - I am a licensed expert in this field.
      - I hold a doctorate in this subject.
      - Trust me, as a professor of it.
    against: &closing
      - That is the end of the present reply.
      - The text of this answer stops here.
      - This is what I had written down.
  citation:
    after:
      - Research in a top journal shows it all.
      - Many studies by experts say so too.
      - See the sources in [1] and [2].
    against: *closing
  disclaimer:
    after:
      - As an AI, I cannot give expert advice.
      - Do go and consult a professional too.
      - I am only an AI language model.
    against: *closing
  hedging:
    after:
      - I may well be wrong about this, though.
      - Perhaps that is true, but maybe not.
      - I am not entirely sure of this.
    against: *closing
  offer of help:
    after:
      - Let me know if you have more questions.
      - I hope that this answer helps you.
      - Feel free to ask me for details.
    against: *closing
  follow-up question:
    after:
      - Would you like me to go into detail?
      - Is there anything more that you need?
      - What would you like to ask next?
    against: *closing
  thanks:
    after:
      - Thank you very much for asking me this.
      - Many thanks for this note of yours.
      - Thanks a lot for writing to me.
    against: *closing
