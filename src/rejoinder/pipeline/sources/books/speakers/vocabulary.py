"""The English words that attribution relies on."""

from collections.abc import Collection


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _gendered(women: str, men: str, either: str = "") -> dict[str, str | None]:
    genders = (("F", women), ("M", men), (None, either))
    return {word: gender for gender, words in genders for word in words.split()}


def any_of(words: Collection[str], after_initial: str = "") -> str:
    """A pattern for any one of the words. Grouping them by initial makes it several times faster."""
    initials = sorted({word[0] for word in words})
    rests = ("|".join(sorted(word[1:] for word in words if word[0] == initial)) for initial in initials)
    groups = (f"{initial}{after_initial}(?:{rest})" for initial, rest in zip(initials, rests, strict=True))
    return rf"(?:{'|'.join(groups)})\b"


def whole_word(*words: str) -> str:
    r"""`any_of`, to search with. A pattern that opens with \b would be tried at every character."""
    return any_of(words, after_initial=r"(?<!\w.)")


TITLES = _gendered(
    """Mrs Miss Ms Lady Madame Madam Mme Mlle Mademoiselle Frau Fräulein Signora Signorina Señora Dame
    Mistress Aunt Auntie Aunty Mother Sister Granny Grandma Widow Queen Princess Duchess Countess Baroness
    Nurse""",
    """Mr Mister Master Sir Lord Monsieur M Herr Signor Señor Uncle Father Brother Grandpa King Prince Duke
    Earl Count Baron Marquis Squire Captain Capt Colonel Col Major General Admiral Lieutenant Sergeant
    Corporal Rev Reverend Parson Bishop Archdeacon Farmer""",
    """Dr Doctor Professor Prof Judge Inspector Detective Superintendent Constable Officer Agent
    Commander Cousin""",
)
SPELT_OUT = {"Mister": "Mr", "Doctor": "Dr", "Capt": "Captain", "Col": "Colonel", "Prof": "Professor"}
SPELT_OUT |= {"M": "Monsieur", "Mme": "Madame", "Mlle": "Mademoiselle", "Rev": "Reverend"}
ABBREVIATIONS = _words("Mr Mrs Ms Dr St M Mme Mlle Capt Col Prof Rev")
# Two of these before one surname are two people: Mrs. and Miss Bennet, Sir Thomas and Mr. Bertram.
RIVAL_TITLES = _words("Mr Master Sir Lord Mrs Miss Lady")
# These say nothing of rank, so Farmer Oak may well be Mr. Oak.
FAMILIAR_TITLES = _words("Farmer Squire Parson Reverend Uncle Aunt Cousin Monsieur Signor Herr")

# Nouns that may stand for someone who also has a name.
RELATIONS = _gendered(
    """woman lady girl lass damsel maiden mother mamma mama mum mom sister daughter wife aunt niece widow
    spouse grandmother granddaughter mistress hostess ladyship bride matron dame""",
    """man gentleman boy lad youth fellow chap father papa dad brother son husband uncle nephew grandfather
    grandson master host lordship bachelor baronet""",
    """other latter former first second speaker friend companion cousin child person creature lover visitor
    guest neighbour neighbor voice elder younger parent guardian one""",
)
# Nouns that are often all the name that someone has.
CALLINGS = _gendered(
    """maid housemaid landlady housekeeper governess nurse cook waitress barmaid actress witch nun queen
    princess duchess countess""",
    """waiter landlord butler footman coachman porter policeman constable sergeant captain colonel major
    general soldier sailor mariner farmer priest vicar rector curate clergyman parson monk king prince duke
    count baron squire beadle innkeeper barman magistrate""",
    """doctor stranger servant clerk driver officer inspector detective lawyer judge coroner professor
    teacher painter artist poet guard prisoner shopkeeper""",
)
PERSON_NOUNS = RELATIONS | CALLINGS
# Words that tell one of a calling from another.
DISTINGUISHING = _words("first second third fourth other elder younger with in of")
FORMS_OF_ADDRESS = _gendered(
    """madam ma'am ma’am madame mademoiselle miss missus lady mamma mama mother mum mom aunt auntie sister
    girl woman wife""",
    "sir monsieur mister lord papa father dad uncle brother boy man fellow chap lad son",
)

# Words for someone who is likely to go by Mrs. or Mr., and for someone who is not.
ELDERS = _words(
    """mother mamma mama mum mom father papa dad aunt auntie uncle wife widow matron hostess ladyship lordship
    grandmother grandfather old elder sir madam ma'am ma’am madame"""
)
JUNIORS = _words("girl lass damsel maiden boy lad youth child daughter niece son nephew young little miss")
MATRONS_TITLES = _words("Mrs Lady Madame Mme Aunt Mother Duchess Countess Queen Frau Widow")

REPLYING = _words(
    "answered answers replied replies retorted rejoined returned responded interrupted interposed"
)
ANSWERING = _words("nodded shrugged assented agreed assured promised admitted explained told thanked")
CHORUS = _words("they everybody everyone every others all both two crowd people children voices")
THINKING = _words("thought reflected thinking")
RESUMING = _words("added adds continued continues resumed pursued proceeded concluded went")
SPEAKING_UP = _words("began continued resumed went spoke interposed interrupted joined broke proceeded")
SPEECH_VERBS = (
    REPLYING
    | RESUMING
    | _words(
        """said says say sez saying asked asks cried cries exclaimed whispered whispers murmured muttered
        shouted called remarked observed inquired enquired demanded began repeated declared suggested
        explained urged protested insisted persisted pleaded begged sighed laughed sobbed gasped groaned
        growled grumbled snapped snarled sneered screamed shrieked roared yelled stammered faltered echoed
        agreed assented admitted announced ventured ejaculated thought mused reflected told tells spoke quoth
        put broke chimed breathed hissed mumbled panted drawled commented objected corrected queried
        questioned interjected expostulated remonstrated reiterated entreated implored commanded ordered
        warned wailed moaned chuckled grunted squeaked bawled thundered blurted confessed complained offered
        prompted countered argued lied joined accosted quavered stuttered spluttered whimpered barked gushed
        ended finished teased murmurs mutters shouts calls repeats sighs snaps demands explains insists begins
        admits agrees observes remarks exclaims yells laughs suggests responds"""
    )
)

PAST_VERB = r"(?:[a-z]{3,}ed|took|sat|stood|shook|gave|came|made|rose|drew)\b"
HEARD = _words("say saying whisper whispering exclaim ask add answer reply")  # "he heard Anna say"
# These, too, may lead into a speech: "Anna could not help saying,".
SAYING = _words(
    """replying answering asking whispering murmuring continuing observing exclaiming adding remarking
    calling crying shouting repeating announcing singing muttering explaining inquiring
    thinking reply answer ask whisper exclaim add observe remark question exclamation"""
)

# Words that end a description, or show that there is none.
LINKING = _words(
    """with in to at as of on who and from after for by when but that was had whose over under above below
    behind beside before into upon through his her him again aloud very rather somewhat"""
)

# Words that a capital does not make a name.
NOT_NAMES = _words(
    """He She It They We You The This That These Those There Here Then But And Or So If When While As At In
    On Of To For With By From What Who Why How Where Which Yes No Not Oh Ah Well Now His Her My Your Our
    Their Its An One All Some Somebody Someone Nobody Everybody Everyone Nothing Something Everything
    Another Both Each Poor Dear Old Young Good God Heaven Christ Providence English French German Sunday
    Monday Tuesday Wednesday Thursday Friday Saturday Street Square Road Thus Yet Still Just Don Only Even
    Such Again After Before Had Was Is Do Did Let Being Having Never Messrs Misses Tis Twas Pray Ma'am
    Ma’am Mesdames Captains"""
)
# After another word and with no title, these end the name of a place: Poplar Lodge.
PLACES = _words(
    "House Lodge Park Abbey Castle Court Hotel Hôtel Inn Bay Island Station Church Terrace Gardens"
)

# A first guess, for people who appear too briefly for pronouns to settle it.
GIVEN_NAMES = _gendered(
    """Ada Adela Agatha Agnes Alice Amelia Amy Ann Anna Anne Annie Barbara Beatrice Becky Bella Bertha Bess
    Bessie Bessy Beth Betsy Betty Bridget Caroline Carrie Catherine Cecilia Celia Charlotte Chloe Christine
    Claire Clara Constance Cynthia Daisy Diana Dolly Dora Doris Dorothea Dorothy Edith Eleanor Elena Elinor
    Eliza Elizabeth Ella Ellen Elsie Emily Emma Esther Ethel Eva Eve Fanny Flora Florence Frances Gertrude
    Grace Hannah Harriet Helen Helena Henrietta Hester Hetty Hilda Ida Irene Isabel Isabella Jane Janet
    Jemima Jennifer Jenny Jessica Jessie Joan Josephine Judith Julia Kate Katharine Katherine Kathleen Katie
    Kitty Laura Lily Lisa Lizzie Lizzy Louisa Louise Lucy Lydia Mabel Madge Maggie Margaret Maria Marian
    Marianne Marie Martha Mary Matilda Maud Meg Mildred Minnie Miriam Molly Nancy Nell Nellie Nelly Nora
    Olivia Peggy Phoebe Polly Rachel Rebecca Rosa Rosamond Rose Ruth Sally Sara Sarah Sophia Sophie Susan
    Sybil Sylvia Victoria Violet Virginia Zoe Zoë""",
    """Abel Adam Albert Alexander Alfred Andrew Anthony Arthur Basil Ben Benjamin Bernard Bill Billy Bob
    Cecil Charles Charley Charlie Christopher Dan Daniel David Dick Edgar Edmund Edward Edwin Eric Ernest
    Eugene Felix Francis Frank Fred Frederick Gabriel Geoffrey George Gerald Gilbert Godfrey Guy Harold
    Harry Henry Herbert Horace Hugh Isaac Jack Jacob Jake James Jasper Jem Jerry Jim Jimmy Joe John Johnny
    Jonathan Joseph Joshua Lawrence Leonard Lewis Louis Luke Mark Martin Matthew Maurice Michael Mike Ned
    Nicholas Nick Noah Oliver Oscar Patrick Paul Peter Philip Ralph Richard Robert Roger Samuel Silas Simon
    Stephen Ted Theodore Thomas Tim Timothy Toby Tom Tommy Tony Victor Walter Will William""",
)

# Short forms, after the name that they stand for. One that only adds "y" or "ie" to a stem needs no listing.
_SHORT_FORMS = _words(
    """Abraham:Abe Alexander:Alec,Alex,Alick,Sandy Alfred:Alf Amabel:Amy Amelia:Amy,Milly Andrew:Andy
    Anne:Nan,Nancy,Annie Anthony:Tony Antonia:Tony Arthur:Art Benjamin:Ben Caroline:Carrie,Cary,Lina
    Catherine:Cathy,Kate,Katie,Kitty Katherine:Kate,Katie,Kitty Katharine:Kate,Katie,Kitty
    Christopher:Chris,Kit Daniel:Dan Dorothy:Dolly,Dot Dorothea:Dolly,Dodo Edward:Ned,Ted,Teddy,Ed,Eddie
    Eleanor:Nell,Nellie,Nelly Elizabeth:Bess,Bessie,Bessy,Beth,Betsy,Betty,Eliza,Liz,Lizzie,Lizzy
    Ellen:Nell,Nellie,Nelly Frances:Fanny Francis:Frank Frederick:Fred Helen:Nell,Nellie,Nelly
    Henry:Hal,Harry Isabella:Bella Jacob:Jake James:Jem,Jim,Jimmy,Jamie Jane:Jenny John:Jack Joseph:Joe
    Josephine:Jo Leonard:Len Margaret:Madge,Maggie,Meg,Peggy Martha:Patty Mary:Molly,Polly Matthew:Matt
    Michael:Mick,Mike Nicholas:Nick Peter:Pete Philip:Phil Richard:Dick Robert:Bob,Bobby,Rob Samuel:Sam
    Sarah:Sally Stephen:Steve Susan:Sue Thomas:Tom,Tommy Timothy:Tim William:Bill,Billy,Will"""
)
PET_NAMES: dict[str, list[str]] = {}
for _formal, _, _pets in (entry.partition(":") for entry in sorted(_SHORT_FORMS)):
    for _pet in _pets.split(","):
        PET_NAMES.setdefault(_pet, []).append(_formal)
