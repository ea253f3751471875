"""A project's upkeep: data set files, stored runs, the refresh gate, labelling, take-downs and set-up."""
