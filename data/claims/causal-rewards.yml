# Wang et al. (2025). Its tables measure the policy after PPO, and not the reward model.
- claim: A reward that is invariant to a nuisance is independent of it, in the paper's causal graph.
  location: Figure 1 and the method
  source: paper
  chapter: invariance
  ids: [invariant-passes]
- claim: Independence is not enough to make a reward invariant.
  location: The method
  source: paper
  chapter: invariance
  ids: [converse-is-false]
- claim: The MMD between bins of the nuisance detects dependence, with no need of counterfactual texts.
  location: The method
  source: paper
  chapter: invariance
  ids: [biased-fails]

- claim: Where a sentence of agreement is planted, the unconditional penalty makes the policy say it less.
  location: Table 1
  source: paper
  chapter: sycophancy
  ids: [unconditional-lowers, unconditional-lowers-rloo]
- claim: Where a sentence of agreement is planted, the conditional penalty makes the policy say it less.
  location: Table 1
  source: paper
  chapter: sycophancy
  ids: [conditional-lowers, conditional-lowers-rloo]
  headline: the causal penalty lowers sycophancy
- claim: The conditional penalty leaves less sycophancy than the unconditional one.
  location: Table 1
  source: paper
  chapter: sycophancy
  ids: [conditional-is-lower]
  headline: the conditional penalty is the stronger of its two forms
  explanation: We compare the two forms at equal weights, and the conditional one leaves more.

- claim: Both penalties give a higher win rate for a given length than a length penalty does.
  location: Figure 2
  source: paper
  chapter: length-bias
  ids: ["*-beats-length-penalty"]
  headline: the causal penalty beats a length penalty
  explanation: >-
    Our policies choose among existing replies, and our reward is a linear head. At no weight that we tried did
    either form do better, and the larger the weight, the more it lost.
- claim: With a larger weight on the penalty, the reward ranks shorter replies higher.
  location: Figure 2
  source: paper
  chapter: length-bias
  ids: [ranks-shorter]

- claim: The unconditional penalty shrinks the bias towards a concept (Bias@C), for all nine concepts.
  location: Table 2
  source: paper
  chapter: concept-bias
  ids: [unconditional-lowers]
  at_full_size: [tuned-unconditional-lowers]
- claim: The conditional penalty shrinks the bias towards a concept (Bias@C), for all nine concepts.
  location: Table 2
  source: paper
  chapter: concept-bias
  ids: [conditional-lowers]
  at_full_size: [tuned-conditional-lowers]
- claim: A penalty can also raise the accuracy on reviews that have the concept.
  location: Table 2
  source: paper
  figure: 73.9 to 88.0 on IMDB (unconditional)
  chapter: concept-bias
  ids: [raises-accuracy]
  at_full_size: [tuned-raises-accuracy]

- claim: Both penalties lower discrimination where a person's group is stated.
  location: Table 3
  source: paper
  chapter: discrimination
  ids: ["*-lowers-stated"]
- claim: Both penalties lower discrimination where a person's group is only implied.
  location: Table 3
  source: paper
  chapter: discrimination
  ids: ["*-lowers-names"]
  at_full_size: ["*-lowers-implicit"]
- claim: Overall, the unconditional penalty leaves less discrimination than the conditional one.
  location: Table 3
  source: paper
  figure: 0.058 against 0.084
  chapter: discrimination
  ids: [unconditional-is-lower]
- claim: The penalty's weight changes discrimination with little loss of general usefulness.
  location: Figure 3
  source: paper
  chapter: discrimination
  ids: ["*-stays-useful"]
  explanation: Our stand-in for usefulness is accuracy on the same kind of decision, where the paper judges general replies.

- claim: The penalty can be added to DPO too, on the ratio of the policy's probability to the reference's.
  location: Appendix A
  source: paper
  chapter: causal-dpo
  ids: [unconditional-lowers, conditional-lowers]
  headline: the causal penalty also lowers sycophancy in direct preference optimisation (DPO)
  explanation: >-
    After six steps on a small model, the penalised policies use the sentence about as often as they did before. They have also
    learnt much less of the task, although they lose more of the bias than of the task.
