"""A schema.org Recipe or HowTo on any site, as JSON-LD, microdata or RDFa, or saved as JSON."""
