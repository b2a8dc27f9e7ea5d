"""English words that say nothing about a subject, as the tokeniser folds them."""

_BY_KIND = {
    "determiners": """
        a all an another any both each either enough every few last least less many more most much neither
        next no other others own same several some such that the these this those various what whatever which
        whichever whole whose
    """,
    "pronouns": """
        anybody anyone anything everybody everyone everything he her hers herself him himself his i it its
        itself me mine my myself nobody none nothing our ours ourselves she somebody someone something their
        theirs them themselves they thing things us we who whoever whom you your yours yourself yourselves
    """,
    "prepositions": """
        about above according across after against along amid among amongst around at before behind below
        beside besides between beyond by de despite down due during except for from in including into like of
        off on onto out over per through throughout till to toward towards under until up upon via with
        within without
    """,
    "conjunctions": """
        although and as because but how however if nor or since so than though unless when whenever where
        whereas whereby wherever whether while whilst why yet
    """,
    "auxiliaries": """
        ain am are aren be been being can cannot cant could couldn did didn do does doesn doing don done dont
        had hadn has hasn have haven having im is isn ll may might must re shall should shouldn ve was wasn
        were weren will would wouldn
    """,
    "light verbs": """
        became become becomes becoming call came come comes find found get gets getting give go goes going
        gone got keep let made move put said say saying says see seem seemed seems show take told
    """,
    "adverbs": """
        actually afterwards again almost alone already also always anyway anywhere back else elsewhere even
        ever everywhere former formerly further hence here indeed just latter maybe meanwhile moreover mostly
        namely never nevertheless not now nowhere often once only otherwise perhaps quite rather really
        somehow sometimes somewhere still then there thereafter thereby therefore thus together too very well
    """,
    "vague words": "amount bottom front full name part serious side top",
    "numbers": """
        zero one two three four five six seven eight nine ten eleven twelve fifteen twenty thirty forty fifty
        sixty hundred thousand million billion first third
    """,
    "answers": "na nah nil nope oh ok okay please yeah yes",
    "abbreviations": "co eg etc ie inc ltd mr mrs ms",
}
FUNCTION_WORDS = frozenset(word for words in _BY_KIND.values() for word in words.split())
