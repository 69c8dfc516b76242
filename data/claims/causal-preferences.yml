- claim: Under consistency, unconfoundedness and positivity, a comparison's win rate is the mean label of those who were shown it.
  location: Proposition 1
  source: paper
  chapter: identification
  ids: [identified]
- claim: The rater's objective confounds the labels when it shapes both the prompts that they write and their rewards.
  location: The discussion of confounding
  source: paper
  chapter: identification
  ids: [confounding-biases]
- claim: Under confounding, win rates are identified within each objective, if the assumptions hold given it.
  location: Proposition 1, given the objective
  source: paper
  chapter: identification
  ids: [adjusting-mends]
- claim: If rewards depend only on latent features, and those overlap, the win rate of unseen texts is identified.
  location: Proposition 2
  source: paper
  chapter: latent-treatments
  ids: [matched-unbiased]
- claim: A prompt's features cancel from a comparison when they add to the reward, but not when they interact with the response's.
  location: The discussion of latent features
  source: paper
  chapter: latent-treatments
  ids: [prompt-cancels, interaction-remains]
  also: {dialect: [prompt-reverses]}
- claim: The more two qualities are correlated in training, the lower the accuracy on pairs where they disagree.
  location: Table 1
  source: paper
  chapter: limited-overlap
  ids: [ood-falls, "ood-falls-*"]
  headline: correlated qualities mislead a reward model
- claim: Accuracy on pairs like the training pairs barely moves with that correlation.
  location: Table 1
  source: paper
  chapter: limited-overlap
  ids: [id-is-flat, id-is-flat-finer]
  headline: ordinary test accuracy is unmoved by correlated qualities
  explanation: >-
    At a high correlation few test pairs are ones in which the two qualities disagree, so our test gets easier.
    That is so with ratings on three levels and on eleven, though both leave fewer such pairs than the theory's continuous qualities.
- claim: The gap between those two accuracies widens with the correlation.
  location: Table 1
  source: paper
  chapter: limited-overlap
  ids: [gap-widens]
- claim: Confounding lowers accuracy on items whose prompt was written for the other objective.
  location: Figure 6 and Table 2
  source: paper
  chapter: confounded-objectives
  ids: ["*-inconsistent-falls"]
- claim: Confounding raises accuracy on items whose prompt was written for the rater's own objective.
  location: Table 2
  source: paper
  chapter: confounded-objectives
  ids: ["*-consistent-rises"]
- claim: The gap between those two kinds of item widens with confounding.
  location: Table 2
  source: paper
  chapter: confounded-objectives
  ids: ["*-gap-widens"]
- claim: A head for each objective beats one network that takes the objective as an input.
  location: Figure 6 and Table 2
  source: paper
  chapter: confounded-objectives
  ids: ["*-multihead-helps"]
  needs: several times as many test items, as the paper's data would give. More training runs would hardly narrow the interval
- claim: Under strong confounding, an adversary that hides the prompt's type adds a further gain.
  location: Figure 6 and Table 2
  source: paper
  chapter: confounded-objectives
  ids: ["*-adversary-helps"]
  headline: an adversary helps against confounding
  explanation: >-
    On the paper's own dialogues we rule out a gain of half its size, but our heads learn from far fewer items and are about 60% accurate.
    The other two tests are on reviews with constructed labels, and one of them was designed afterwards.
- claim: When the prompt's type always matches the objective in training, no model does well on items where it does not.
  location: Table 2
  source: paper
  figure: 53.5 to 54.9
  chapter: confounded-objectives
  ids: ["*-no-overlap-fails"]
  explanation: >-
    On reviews, our model with a head for each objective keeps most of its lead over chance. Only the single network falls to
    chance, and only where the two objectives conflict. Our prompts are put on the reviews at random, so the replies are
    alike under both types of prompt, which is not so in the paper's dialogues.
- claim: The single network overfits more than the two models with a head for each objective.
  location: Table 3
  source: paper
  chapter: confounded-objectives
  ids: ["*-base-overfits"]
- claim: Preference data should be collected by intervening on the responses.
  location: Closing advice
  source: secondary
  chapter: collecting-preferences
  ids: [edits-helps]
- claim: The pairs to be labelled should be chosen actively.
  location: Appendix C.2
  source: paper
  chapter: collecting-preferences
  ids: [active-helps]
- claim: The rater's reason should be recorded with the label.
  location: Appendix C.2
  source: paper
  chapter: collecting-preferences
  ids: [reason-helps]
- claim: With Gaussian differences, the share of pairs that show how two qualities are traded off follows the arcsine law.
  location: Appendix D.1
  source: paper
  chapter: overlap-geometry
  ids: [arcsine]
- claim: A high correlation makes the fitted weight noisy.
  location: Appendix D.1
  source: paper
  chapter: overlap-geometry
  ids: [variance-grows]
- claim: That noise leads to more errors once the correlation changes.
  location: Appendix D.1 and Figure 7
  source: paper
  chapter: overlap-geometry
  ids: [shifted-error-grows]
