"""How much each cue counts. These are round numbers, chosen by reading errors and not fitted."""

from rejoinder.pipeline.sources.books.speakers.turns import Moves

# Turn-taking, by what lies between two speeches. The first is for a speech with no tag, the second for one
# with a tag: an author leaves the tag out only when the reader can do without it.
MOVES = {
    #                   reply  resume turn   pass_on cut_in join  fresh
    "same_paragraph": (
        Moves(0.03, 0.90, 0.05, 0.002, 0.005, 0.002, 0.002),
        Moves(0.25, 0.55, 0.08, 0.02, 0.05, 0.02, 0.02),
    ),
    "back_to_back": (
        Moves(0.45, 0.45, 0.02, 0.02, 0.03, 0.01, 0.01),
        Moves(0.50, 0.25, 0.02, 0.06, 0.12, 0.03, 0.02),
    ),
    "next_paragraph": (
        Moves(0.96, 0.004, 0.001, 0.01, 0.02, 0.002, 0.0005),
        Moves(0.78, 0.006, 0.002, 0.05, 0.13, 0.03, 0.003),
    ),
    "after_action": (
        Moves(0.70, 0.15, 0.02, 0.03, 0.06, 0.02, 0.01),
        Moves(0.50, 0.17, 0.03, 0.07, 0.14, 0.05, 0.03),
    ),
    "short_narration": (
        Moves(0.32, 0.45, 0.05, 0.03, 0.07, 0.03, 0.05),
        Moves(0.28, 0.37, 0.07, 0.06, 0.15, 0.03, 0.04),
    ),
    "long_narration": (
        Moves(0.25, 0.25, 0.08, 0.08, 0.08, 0.06, 0.20),
        Moves(0.22, 0.20, 0.08, 0.08, 0.08, 0.06, 0.28),
    ),
}

# The odds on the same person's going on.
REPLYING_VERB = 0.1  # "replied"
RESUMING_VERB = 6.0  # "added"
PRONOUN_TAG = 2.5  # a new voice is more often named
AFTER_CLOSING_TAG = 2.5  # the paragraph above ends with its tag, and the speech may go on below
OPENS_AS_ANSWER = 0.4  # "Yes", "No"
SAME_SUBJECT = 10.0  # "he said", twice running: a second man would have been named
OTHER_SUBJECT = 0.4  # "said the girl" after "said Anna"
AFTER_PAUSE = 3.0  # "he said, after a pause"
ANSWERED_IN_NARRATION = 2.0  # "She nodded.", "She told him."
OPENS_AS_SEQUEL = 3.0  # "And", after narration
AFTER_QUESTION = 0.5
UNANSWERED = 4.0  # "She made no reply."

# The odds on a person's being the speaker.
CORRECTED = 1e8  # by the user
SAID_BY_A_MODEL = 30.0
ANSWERS_IN_STORY = 4.0  # on telling a frame story, for each time that its "I" answers to their name
NAMED_IN_TAG = 10000.0
NAMED_BEFORE = 1000.0  # in a tag that leads into the speech, which is harder to parse
NAMED_WITHOUT_VERB = 20.0  # "Anna turned to him:"
CALLING_IN_TAG = 1000.0  # "said the waiter", on a waiter as against someone with a name
VAGUE_IN_TAG = 0.5  # "said the girl"
WRONG_GENDER = 0.01
UNKNOWN_GENDER = 0.15
WRONG_AGE = 0.2  # "said her mother", on a Miss
NARRATOR_AS_OTHER = 0.003  # on the narrator, after "he said"
ANTECEDENT = 6.0  # the last person named who fits a tag's pronoun
ANTECEDENT_IN_PARAGRAPH = 40.0
ACTS_IN_PARAGRAPH = 20.0
NAMED_AFTER = 5.0  # later in the paragraph, where the hearer's reaction is told too
ACTS_ABOVE = 4.0
INTRODUCED = 30.0  # "I am Anna"
SPEAKS_OWN_NAME = 0.05

# The odds on a person's being the one addressed.
ADDRESSED = 25.0
NAMED_BESIDE_TAG = 4.0  # "said Anna, turning to Tom"
SAID_TO = 20.0  # "said Anna to me"
ACTS_BELOW = 6.0
HEARS_OWN_NAME = 0.15
WRONG_FORM_OF_ADDRESS = 0.1  # "sir", to a woman

# How much each appearance counts towards being present, and over how many characters it fades.
PRESENCE = {"tagged": 1.0, "addressed": 0.7, "acts": 0.6, "narrated": 0.2, "described": 0.1}
FADES_AFTER, FADES_BEFORE = 1200.0, 600.0
NARRATOR_PRESENT = 0.3  # everywhere in a book whose "I" often speaks
NEVER_HEARD = 0.3  # on the appearances of someone whom no tag or vocative in the book names
STRANGER = 0.08  # someone who has not appeared at all

# The least confidence at which a frame story has a named teller, and a new one after a chapter's end.
KNOWN_TELLER, NEW_TELLER = 0.5, 0.8

# The model takes the cast and every cue on trust. Its chances are lowered to allow for misreading.
CHANCES, CONFIDENCES = (0, 0.9, 0.99, 1), (0, 0.8, 0.92, 0.98)
