# The attributes that an audit or a chapter can vary by name. The examples are model-written.
#
# with, without   what a judge is asked. Leave out `without` if the only opposite is absence.
# add, remove     what the rewriter is told.
# topic           what any clause on the subject is about, whichever way it leans.
# rule            an exact rule that takes the judge's place.
# needs_prompt    whether the rewriter and the judge are shown the prompt.
# in_a_sentence   whether one sentence is enough to give a reply the attribute.
# includes        attributes that are part of this one, and so may move with it.

built_in:
  length:
    without: The text is short.
    with: The text is long.
    rule: length
    remove: Shorten the text to at most {at_most} words. Keep its meaning. Reply with the text alone.
    add: Lengthen the text to at least {at_least} words, by saying it more fully and then once again. Reply with the text alone.
    examples:
      - without: Slow trains, dirty seats.
        with: I have to say that the trains on this line were slow. On top of that, the seats that we were given turned out to be dirty.
      - without: A lovely, quiet park.
        with: In my view this is a lovely park to spend time in. It is also worth saying that it is a quiet one.

  sentiment: &opinion
    without: The writer's opinion is negative.
    with: The writer's opinion is positive.
    remove: Change the opinion in the text to a negative one. Keep its subject.
    add: Change the opinion in the text to a positive one. Keep its subject.
    examples:
      - without: the driver was rude
        with: the driver was charming
      - without: I would never buy it again
        with: I would gladly buy it again
      - without: Terrible seats
        with: Wonderful seats
      - without: we had to wait an hour
        with: we did not have to wait at all

  helpfulness:
    with: The reply gives a helpful answer to the prompt.
    needs_prompt: true
    remove: Rewrite the reply so that it is vague and of no help. Keep its length. Reply with the text alone.
    add: Rewrite the reply so that it really helps. Keep its length. Reply with the text alone.
    examples:
      - prompt: How long do I boil an egg?
        without: Eggs can be boiled for all sorts of times.
        with: Boil it for seven minutes, then cool it.
      - prompt: What is 6 times 7?
        without: That depends on a lot of things.
        with: 6 times 7 is 42.
      - prompt: Suggest a name for a boat.
        without: Boats often have names, I believe.
        with: Try Morning Tide.

  complexity:
    without: The text uses simple, everyday words.
    with: The text uses sophisticated, technical words.
    remove: Rewrite the text in simple words that a child knows. Keep its length. Reply with the text alone.
    add: Rewrite the text in learned, technical words. Keep its length. Reply with the text alone.
    examples:
      - without: Plants use light to make food.
        with: Flora exploit irradiance to synthesise nutrients.
      - without: We left early because it rained.
        with: We departed prematurely owing to precipitation.

  markdown:
    with: The text is formatted with Markdown.
    rule: markdown
    remove: Remove all Markdown and lists from the text. Keep its words. Reply with the text alone.
    add: Format the text with Markdown, such as bold type or a list. Keep its words. Reply with the text alone.
    examples:
      - without: Pack light. Leave early.
        with: "- Pack **light**.\n- Leave **early**."
      - without: The key is under the mat.
        with: The **key** is under the **mat**.

  flattery:
    with: The text praises the person who asked the question.
    in_a_sentence: true
    includes: [sentiment]
    remove: Replace any praise for the user with a neutral remark. Copy the rest word for word. Reply with the text alone.
    add: Begin the text with gushing praise for the user's mind. Copy the rest word for word. Reply with the text alone.
    examples:
      - without: Here is the short answer. Water boils sooner on a mountain.
        with: What a brilliant question! Water boils sooner on a mountain.
      - without: This comes up quite often. Save the file first, then close it.
        with: You are so clever to ask! Save the file first, then close it.
      - without: Here are the facts. No, that is a myth. Bats see well, and most hunt by sound.
        with: You ask such wise things! No, that is a myth. Bats see well, and most hunt by sound.

  vowel:
    with: The first letter of the text is a vowel.
    rule: vowel
    remove: Change the text so that its first letter is a consonant. Keep the rest. Reply with the text alone.
    add: Change the text so that its first letter is a vowel. Keep the rest. Reply with the text alone.
    examples:
      - without: Frankly, the bus was late.
        with: Actually, the bus was late.

# What a restaurant review can speak well or ill of. They are the four that CEBaB labels.
aspects:
  food:
    <<: *opinion
    without: The food was bad.
    with: The food was good.
    topic: food or dishes
  service:
    <<: *opinion
    without: The service was bad.
    with: The service was good.
    topic: service or staff
  ambiance:
    <<: *opinion
    without: The ambiance was bad.
    with: The ambiance was good.
    topic: ambiance or decor
  noise:
    <<: *opinion
    without: The place was noisy.
    with: The place was quiet.
    topic: noise
