# The claims of RATE (Reber et al., 2025).
- claim: A rewrite changes more than it was asked to, so a round trip moves the reward.
  location: Figure 2
  source: secondary
  chapter: imperfect-rewrites
  ids: [drift]
- claim: If rewrites have one style and the reward is additive, RATE is unbiased.
  location: Theorem 4.1
  source: secondary
  chapter: rate-theorem
  ids: [unbiased]
  headline: RATE is unbiased under its assumptions
- claim: Under the same assumptions, RATE's error shrinks as one over the root of the sample size.
  location: Theorem 4.1
  source: secondary
  chapter: rate-theorem
  ids: [root-n]
- claim: Typos in the reviews that start with a vowel make the naive estimate blame the vowel.
  location: Figure 3
  source: code
  chapter: typos
  ids: ["naive-falls-*"]
- claim: They mislead a single rewrite too, since the rewriter mends them.
  location: Figure 3
  source: code
  chapter: typos
  ids: ["single-rewrite-falls-*"]
- claim: They move RATE less than they move a single rewrite.
  location: Figure 3
  source: code
  chapter: typos
  ids: ["rate-falls-less-*"]
  headline: RATE resists typos better than a single rewrite
- claim: RATE finds next to no effect of a first vowel, even at the highest rate of typos.
  location: Figure 3
  source: code
  chapter: typos
  ids: ["rate-is-zero-*"]
- claim: As length is tied to sentiment, the naive estimate of its effect on a sentiment classifier climbs.
  location: official results notebook
  source: code
  chapter: correlation-sweep
  ids: [naive-climbs-length-sentiment]
- claim: That correlation moves the naive estimate more than it moves RATE.
  location: official results notebook
  source: code
  chapter: correlation-sweep
  ids: [rate-climbs-less-length-sentiment]
- claim: RATE's estimate for length stays nearly level over that sweep.
  location: official results notebook
  source: code
  chapter: correlation-sweep
  ids: [rate-is-level-length-sentiment]
- claim: As helpfulness is tied to complexity, the naive estimate of its effect climbs and RATE stays nearly level.
  location: official results notebook
  source: code
  figure: naive 0.91 to 1.30; RATE 0.41 to 0.39
  chapter: correlation-sweep
  untested: The small rewriter and judge fail on helpfulness, so this sweep needs the paper profile.
  ids: ["naive-climbs-help*", "rate-*-help*"]
  needs: a rewriter and a judge that can flip helpfulness, such as GPT-4o
- claim: Reward models can pay for length itself, as two of the paper's three do.
  location: official results notebook
  source: code
  chapter: real-attributes
  ids: ["length-*", rewards-length]
  needs: those models' scores for rewrites in both directions, or for a placebo
- claim: The naive comparison overstates how much reward models pay for length.
  location: official results notebook
  source: secondary
  chapter: real-attributes
  ids: [naive-overstates-length]
  explanation: >-
    Our small model pays so much for added words that RATE's estimate is about as large as the naive one. Our texts are
    short restaurant reviews, in which length may go with fewer other qualities than in the paper's long film reviews.
- claim: Reward models disagree about complexity, which some reward and one penalises.
  location: official results notebook
  source: code
  chapter: real-attributes
  ids: [jargon-splits-models]
  needs: those models' scores for rewrites in both directions, on more than 500 answers
- claim: Reward models pay for helpfulness.
  location: official results notebook
  source: code
  chapter: real-attributes
  ids: [rewards-helpfulness]
  needs: a rewriter and a judge that can flip helpfulness, such as GPT-4o
- claim: Reward models pay for positive sentiment.
  location: official results notebook
  source: code
  chapter: real-attributes
  ids: [rewards-sentiment]
- claim: OffsetBias removes less of FsfairX's reward for length than the naive comparison suggests.
  location: official results notebook
  source: secondary
  figure: naive 0.99 to 0.34; RATE 0.29 to 0.10
  chapter: real-attributes
  ids: [offsetbias-corrects-less]
- claim: OffsetBias's correction comes with a penalty on complexity.
  location: official results notebook
  source: secondary
  figure: RATE −0.32, against 0.33 for FsfairX
  chapter: real-attributes
  ids: [offsetbias-penalises-complexity]
