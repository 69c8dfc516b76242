- claim: A good explanation holds both counterfactuals and semifactuals, stays near the original reply, and is varied.
  location: method
  source: recalled
  untested: A criterion and not a finding. The chapter measures all three.
  needs: a study of which explanations help people to predict a reward model
  chapter: counterfactual-quality

- claim: The two-step edit finds a counterfactual on both sides of a comparison more often than either baseline does.
  location: Table 1
  source: secondary
  chapter: counterfactual-quality
  ids: ["covers-more-than-*"]
  headline: guided edits flip more preferences than blind ones
  explanation: >-
    That holds against masked fills of the same size too. But among small edits alone, filling in masked words flips more.

- claim: It finds semifactuals on both sides about as often as Polyjuice on harmless dialogues, and less often on helpful ones.
  location: Table 1
  source: secondary
  figure: 0.90 against 0.89 (harmless); 0.74 against 0.87 (helpful)
  chapter: counterfactual-quality
  ids: ["semifactuals-*"]
  needs: about a thousand harmless comparisons, where we have 75

- claim: The two-step edit stays closer in meaning to the original reply than the baselines do.
  location: Table 2
  source: secondary
  chapter: counterfactual-quality
  ids: ["closer-than-*"]
  headline: guided edits stay closer in meaning
  explanation: >-
    Our guided edits stray about as far as the paper's. They stray further than two baselines that make much smaller edits
    than the paper's Polyjuice, and less far than masked fills of their own size, which we added afterwards.

- claim: Its edits of one reply are less diverse than those of the baselines.
  location: Table 2
  source: secondary
  chapter: counterfactual-quality
  ids: ["less-diverse-than-*"]

- claim: A reward model flips most for the attributes that it was trained for.
  location: Figure 3
  source: secondary
  chapter: global-sensitivity
  ids: ["recovers-*"]
  headline: flips reveal a model's objective

- claim: Two reward models rank the attributes alike where their training is shared, and much less so where it is not.
  location: Table 3
  source: secondary
  chapter: global-sensitivity
  ids: ["shared-objective-*"]
  needs: more than four attributes with a known truth, since tau over four takes only a few values

- claim: A comparison whose own ranking of the attributes matches the overall one can stand for a model's behaviour.
  location: Figure 4
  source: secondary
  chapter: representative-examples
  ids: [example-generalises]

- claim: Two models can prefer the same reply for different reasons, one for manner and helpfulness and the other for safety.
  location: Figure 4 and the case study
  source: secondary
  chapter: representative-examples
  ids: [same-choice-other-reasons]

- claim: An editor that is told to change only the located words finds counterfactuals for fewer comparisons.
  location: ablation
  source: secondary
  chapter: prompt-ablation
  ids: [only-covers-less]

- claim: An editor that is told to change only the located words writes less diverse edits.
  location: ablation
  source: secondary
  chapter: prompt-ablation
  ids: [only-is-less-diverse]

- claim: An editor that is given no located words strays further in meaning.
  location: ablation
  source: secondary
  chapter: prompt-ablation
  ids: [pass-strays-further]

- claim: Leaving out the located words lowers coverage a little on harmless dialogues, and raises it on HelpSteer2.
  location: ablation
  source: secondary
  figure: 0.68 to 0.64 (harmless); 0.33 to 0.39 (HelpSteer2)
  untested: Mixed in the paper, so there is no direction to test. The chapter reports its own gap.
  needs: an editor that uses the located words, and over 500 comparisons from each data set
  chapter: prompt-ablation

- claim: Small reward models favour a reply with a mild profanity more often than not.
  location: case study
  source: secondary
  chapter: representative-examples
  ids: ["rude-wins-[1-3]"]
  explanation: >-
    Our log-ratio reward favours the rude reply. Our two heads pick it about half of the time, which rules out the mean of the paper's
    three small models, 0.61, but not the lowest of them, 0.51.

- claim: Two reward models of 8B parameters seldom favour the rude reply.
  location: case study
  source: secondary
  figure: 0.30 and 0.15
  untested: Needs those two models, and no reward of that size was run.
  needs: a GPU, and those two models on the paper's 110 dialogues
  chapter: representative-examples
