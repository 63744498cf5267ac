"""This module lists the words and subjects that say nothing about a business's documents."""

# The library's English stop words are for written text, and leave in "what", "you" and "um".
SILENT_ENGLISH = """
a about actually ah also am an and any anybody anyone anything anyway anywhere are aren as at
basically be because been being but by can cannot could couldn d did didn do does doesn doing don
either else er even ever for from gonna got gotta guys had has hasn have haven having he hello her
here hers hey hi him his hmm how i if in into is isn it its just kinda like ll m maybe me might
mine much must my myself no nor not of oh ok okay on or our ours please re really s shall she
should so some somebody someone something somewhere sorry still t than thank thanks that the their
them then there these they this those though to too uh um us ve very wanna was wasn we well were
what whats when where whether which while who whom whose why will with won wondering would wouldn
y yeah yes yet you your yours
"""

# These can tip a ranking, but say too little about a question's subject to decide it.
VAGUE = {
    "en": """
        able accept after again all allow already always another around ask available away back bad
        before best big bit bring call carry check come cost day deal down each early find first
        free get give go good handle happen help info information keep kind know last late leave
        let little long look lot make many mean more most near nearby need new next now off offer
        often old one only option other out over own people per place policy possible price provide
        put question quick quickly right same say see sell service soon sort start stuff sure take
        tell thing think through time today tomorrow tonight try type under until up use usually
        want way week without work
    """,
    "de": """
        bekommen bieten bitte brauche bringen darf eigentlich finde geben gehen geht gern gibt
        hallo heute kommen kosten kostet lange mal möchte morgen nehmen sagen viel wann warum wer
        wissen
    """,
    "es": """
        cuánta cuánto cuesta cuál cuándo cómo dar decir dónde favor gracias gustaría hacer hacen
        hola hoy llevar mañana necesito ofrecen podría posible puede pueden puedo quería quiero
        quisiera saber tarda tiempo usted ustedes
    """,
    "fr": """
        aimerais aujourd avoir besoin bonjour combien comment coûte demain dire faire faites faut
        hui merci où peut peux plaît possible pourquoi pouvez prendre proposez puis quand quoi
        savoir temps veux voudrais
    """,
    "it": """
        bisogno buongiorno costa devo dire domani fare favore grazie oggi possibile posso potete
        potrei può quando sapere serve tempo voglio vorrei
    """,
    "nl": """
        graag hallo hoelang hoeveel kost mag mogelijk morgen nodig vandaag waar waarom wanneer
        welke weten
    """,
    "pt": """
        amanhã custa dizer favor fazer fazem gostaria hoje obrigado olá onde pode podem posso
        possível preciso quanto queria quero saber tempo
    """,
}

# A question that is like one of these needs a better match before it is given a passage.
OTHER_SUBJECTS = (
    "world geography, countries and capital cities",
    "history and wars",
    "politics, presidents and elections",
    "science, physics and chemistry",
    "space, planets and astronomy",
    "mathematics and arithmetic",
    "sports teams, games and scores",
    "famous people, authors, artists and inventors",
    "novels and poems",
    "songs, singers and celebrities",
    "the weather forecast",
    "the news",
    "the stock market and investing",
    "computer programming",
    "computer troubleshooting",
    "cooking recipes",
    "wildlife and nature facts",
    "philosophy and religion",
    "translation, spelling and grammar",
    "jokes and riddles",
    "law and the courts",
    "airline flights",
    "banking, loans and taxes",
)
