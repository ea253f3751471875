"""Cues in one step's wording to its place in the graph."""

import re

from stepgraph.core.words import content_words, fold, stem

# Verbs are grouped by what they usually imply about the work before them.
VERBS = {
    "adds": "add pour season sprinkle fold top garnish scatter drizzle dot dust spoon spread brush tip "
    "return",
    "stirs": "stir toss",
    "mixes": "combine mix whisk beat cream sift blend whip dissolve rub process mash puree",
    "heats": "heat melt warm bring boil",
    "places": "place put arrange lay transfer take fill",
    "cuts": "chop peel slice cut dice grate wash rinse trim crush soak halve core measure mark draw shred",
    "cooks": "cook fry saute sauté brown sear toast steam simmer bake roast grill broil microwave",
    "follows": "cover remove reduce drain turn leave let allow cool chill refrigerate continue repeat strain "
    "knead flip lower increase set keep discard check taste adjust store freeze wait rest",
    "shapes": "roll shape form divide press wrap thread dip coat glue tape stick attach tie sew stitch paint",
    "readies": "preheat grease line prepare make",
    "serves": "serve enjoy eat decorate ladle",
}
_CLASS_OF_VERB = {verb: name for name, verbs in VERBS.items() for verb in verbs.split()}
_ALSO_THINGS = (
    "cream",
    "spoon",
    "glue",
    "tape",
    "paint",
    "thread",
    "toast",
    "roll",
    "stick",
    "puree",
    "grill",
)
_ACTIONS = {stem(verb) for verb in _CLASS_OF_VERB if verb not in _ALSO_THINGS} | {"heat", "asid", "top"}

_BAKEWARE = (
    r"tins?|trays?|dish(?:es)?|sheets?|moulds?|molds?|ramekins?|cases|casserole|(?:baking|cake|loaf) pans?"
)
_COOKWARE = r"pans?|saucepan|skillet|pot|stockpot|wok|cooker|griddle|dutch oven"
_MIXING = r"bowls?|jug|jar|blender|processor|mixer|bag|container"
_VESSEL = rf"(?:{_BAKEWARE}|{_COOKWARE}|{_MIXING})\b"
_FEW_WORDS = r"(?:(?!the |and )\S+ ){0,4}?"
_VESSELS = {stem(word) for word in re.findall(r"[a-z]{3,}", _VESSEL)}

PATTERNS = {
    name: re.compile(pattern)
    for name, pattern in {
        "meanwhile": r"\b(meanwhile|meantime)\b|^(while|whilst)\b",
        "another": r"\b(separate|another|second|different|clean) (\S+ ){0,2}" + _VESSEL + r"|\bseparately\b",
        "heading": r"^(now,? )?(for the|to make|to prepare|make the|prepare the)\b|^[a-z ]{3,25}:",
        "opens_with_vessel": rf"^(\w+, )?(in|into|using|on) an? {_FEW_WORDS}{_VESSEL}",
        "new_bowl": rf"\ban? {_FEW_WORDS}({_MIXING})\b",
        "new_pan": rf"\ban? {_FEW_WORDS}({_COOKWARE})\b",
        "new_tin": rf"\ban? {_FEW_WORDS}({_BAKEWARE})\b",
        "known_vessel": rf"\b(the|same) {_FEW_WORDS}{_VESSEL}",
        "preheats": r"\bpre-?heat\b|\b(heat|set|turn on|light) "
        r"(the |an? |your )?(oven|grill|broiler|barbecue)",
        "uses_oven": r"\b(bake|roast|broil|grill|oven|broiler|barbecue|pre-?heated)\b",
        "readies_tin": r"\b(grease|line|spray)\b"
        rf"|(^|and |lightly )(butter|oil|flour) (an?|the|\d|two) .*{_VESSEL}",
        "uses_tin": rf"\b(prepared|greased|lined|{_BAKEWARE})\b",
        "boils_water": r"\b(boil|boiling)\b.*\bwater\b|\bwater\b.*\bboil\b",
        "heats_fat": r"\b(heat|melt|warm) (\S+ ){0,4}(oil|butter|margarine|ghee|fat)\b",
        "sets_aside": r"\baside\b|\breserve\b|\bkeep (\w+ )?warm\b|\bone side\b",
        "rests": r"\b(cool|chill|refrigerate|fridge|refrigerator|marinate|soak|rise|rest|stand|dry|drain)\b",
        "takes_back": r"\b(return|reserved|back|cooked|cooled|drained|chilled)\b",
        "remaining": r"\b(remaining|rest of|other half)\b",
        "mixture": r"\b(mixture|batter|dough|sauce|filling|dressing|marinade|topping|icing|frosting|paste)\b",
        "together": r"\btogether\b|\bcombine\b",
        "adds_in": r"^(\S+ ){0,2}(stir|mix|beat|fold|whisk|blend|pour) in\b",
        "pours_on": r"\b(over|onto|on top|into) (the|each)\b|\bon top\b|\bover\W*$",
        "pronoun": r"\b(it|them|this|these|they|everything)\b",
        "when": r"^(when|once|after|as soon|then|next|now|finally)\b",
        "serving": r"\b(serve|serving|garnish)\b",
        "remark": r"\b(i|my|we|can|will|should|may|if|is|are|tip|note)\b",
    }.items()
}


def things(text: str) -> list[str]:
    """Return the stems of the words that may name something."""
    return [root for word in content_words(text) if (root := stem(word)) not in _ACTIONS]


def is_vessel(thing: str) -> bool:
    return thing in _VESSELS


def step_cues(text: str) -> dict[str, float]:
    text = " ".join(fold(text).split())
    words = re.findall(r"[^\W\d]+", text)
    verbs = [
        (position, _CLASS_OF_VERB[word]) for position, word in enumerate(words) if word in _CLASS_OF_VERB
    ]
    position, first = verbs[0] if verbs else (20, None)
    return {
        **{name: float(bool(pattern.search(text))) for name, pattern in PATTERNS.items()},
        **{f"first_{name}": float(name == first) for name in VERBS},
        "verb_position": position,
        "verbs": len(verbs),
        "words": len(words),
    }
