"""The English verbs of kitchens and workshops, and the words that stand around them in an instruction."""

# These open an instruction, and hardly ever the name of an ingredient or a part.
VERBS = frozenset(
    """
    add adjust align allow apply arrange assemble attach bake baste beat begin bend bind blanch
    blend blitz boil braise bring broil build calibrate caramelise caramelize carve choose chop coat
    combine connect continue cook cover crack create crimp crush cut debone decorate defrost deglaze
    deseed devein dice dig dip discard disconnect dissolve distribute divide drain drape dredge
    drizzle drop dump dunk empty emulsify fasten fill flatten flip fold freeze fry garnish gather
    grab grate grind halve hang immerse incorporate insert install invert join julienne knead ladle
    lay leave let lift loosen lower make marinate mash measure melt mince mix moisten mount move
    pair parboil peel pierce place poach poke pour preheat prepare prick proceed pull pulse puree
    purée push put reduce refrigerate reheat remove repeat replace reserve restart retrieve return
    rinse rotate saute sauté scatter scoop scrape scrub sear secure separate serve set sew shake
    shred sift simmer skim slather slide smash smear snip soak soften splice sprinkle squeeze start
    sterilise sterilize stir strain stretch submerge sweat take temper thaw thicken throw tighten
    topstitch toss trace transfer trim tuck turn twist uncover unfold unplug unroll unscrew wait
    wash weigh whip whisk wipe
    """.split()
)
# These may be nouns or adjectives, as in "brown sugar" and "glue gun". The next word tells.
AMBIGUOUS_VERBS = frozenset(
    """
    batter blacken blow bolt bread break brine brown brush burn butter char check chill clamp clean
    click clip close color colour cool copy core cream crumble cube cure dab dampen download draft
    draw dress drill dry dust enter feed ferment file find finish fit fix flash flour fluff form
    frost fuse get give glaze glue grease grill hammer heat hem hit hold hook ice iron juice keep
    knot label layer level light line load mark microwave mold mould nail oil open pack paint paste
    pat pepper pick pile pin pinch pipe plant plate plug polish pop portion pound prep press prime
    print process proof punch quarter raise rest roast roll route rub run salt sand save saw scald
    score screw seal season select serge shape shave sieve skewer slice slip smoke smooth snap
    solder split spoon spray spread stack stain staple steam steep stick stitch store stream strip
    stuff swirl switch tape taste tear test thread tie tip toast top type use warm water wet wind
    wire work wrap zest
    """.split()
)
# An instruction may use these, but so does the story above a recipe.
VAGUE_VERBS = frozenset(
    """
    begin choose cook create find get give keep make pick serve start take use work
    """.split()
)
IRREGULAR_PAST = {
    "beaten": "beat", "bent": "bend", "built": "build", "drew": "draw", "dug": "dig", "froze": "freeze",
    "frozen": "freeze", "hung": "hang", "laid": "lay", "sewn": "sew", "slid": "slide", "stuck": "stick",
    "threw": "throw", "tore": "tear",
}  # fmt: skip

ADVERBS = frozenset(
    """
    , afterwards again also and but deep first firstly just last lastly later meanwhile next now ok
    okay optional or pan please pre re second so then third well
    """.split()
)
# A condition or a place may stand before the verb.
CONDITIONS = frozenset(
    """
    after as at before for from if in inside meanwhile on once over to using when while with without
    """.split()
)
# After one of these, an ambiguous word is a verb.
OBJECTS = frozenset(
    """
    a all an another any both down each eight every everything five for four half in into it off on
    one onto out over six some that the them these this those three through together two under until
    up well with your
    """.split()
)
_OTHER_OPENERS = frozenset(
    """
    about above although am and are be because behind below between by can did do during enjoy even
    here hope how like love not note of only per remember see since than thank though unless upon
    were what where whether which why will would
    """.split()
)
NOT_VERBS = CONDITIONS | OBJECTS | _OTHER_OPENERS
PEOPLE = frozenset(
    """
    i i'll let's we we'll we're you you'll
    """.split()
)
AUXILIARIES = frozenset(
    """
    are can going gonna have like must need should to want will
    """.split()
)
TIMES = frozenset(
    """
    day days hour hours minute minutes morning
    """.split()
)
