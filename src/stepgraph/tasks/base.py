"""The interface of a task. Stages, reports, `compare` and the gate know a task only through it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from stepgraph.core.methods import Method, Selection
from stepgraph.core.params import PARAMS
from stepgraph.core.procedure import Origin, Procedure
from stepgraph.core.registry import Registry
from stepgraph.core.validation import Settings, validate
from stepgraph.evaluation.counts import Counts, Documents, Rows, Scores
from stepgraph.training.data import TrainingData, training_data

if TYPE_CHECKING:
    from stepgraph.encoders.settings import BackEnds
    from stepgraph.encoders.table import Features


class Task(ABC):
    """A prediction task. Its package also holds `methods/`, `evaluation.py` and `report/section.py`.

    Those are imported only by what uses them, so that editing one reruns no other stage.
    """

    name: ClassVar[str]
    layers: ClassVar[tuple[str, ...]]  # the fields of a step that it learns; a document needs the first
    default_model: ClassVar[str]
    baselines: ClassVar[tuple[str, ...]]  # these are scored whether or not a data set lists them
    measures: ClassVar[Mapping[str, str]]  # those that are charted and compared, with their headings
    deciding: ClassVar[tuple[str, ...]]  # those that choose the method and shut the gate, the chief one first
    mistakes_shown_as: ClassVar[Literal["graph", "steps"] | None]
    own_tables: ClassVar[tuple[str, ...]] = ()  # its reports, beside those that every task writes
    is_predicted: ClassVar[bool] = True  # whether `predict` fills in its layers

    def __init__(self) -> None:
        self.package = type(self).__module__.rpartition(".")[0]
        self.methods = Registry[Any](f"{self.package}.methods", "method", self.name)

    def has_labels(self, procedure: Procedure) -> bool:
        """Tell whether the task can learn from a procedure."""
        return any(getattr(step, self.layers[0]) is not None for step in procedure.steps)

    def can_score(self, gold: Procedure) -> bool:
        return self.has_labels(gold)

    def training_data(
        self,
        labelled: Iterable[Procedure],
        train_on: Selection | None = None,
        pretrain_on: Selection | None = None,
    ) -> TrainingData:
        return training_data(labelled, self.has_labels, self.name, train_on, pretrain_on)

    def settings_of(self, method: Method, params: Mapping[str, Any], where: str) -> Settings:
        """Return a method's settings: its own, over its model's section of params.yaml."""
        settings_class: type[Settings] = self.methods.require(method.model, where, "model").settings_class
        section = f"train_{self.name}"
        model_params = dict(params.get(section) or {}).get(method.model) or {}
        own = method.model_extra or {}
        if not model_params and own:  # The method may give a setting that has no default, such as a `path`.
            return validate(settings_class, own, where)
        shared = validate(settings_class, model_params, f"{PARAMS}: {section}.{method.model}")
        return validate(settings_class, shared.model_dump() | own, where)

    def check(self, method: Method, settings: Settings, regions: "BackEnds", where: str) -> None:
        """Raise an error if a method cannot work with the data set's back ends."""
        return None

    @abstractmethod
    def predict(self, model: Any, procedure: Procedure, features: "Features", keep_spans: bool) -> Procedure:
        """Return a copy of the procedure with this task's layers filled in by the model."""

    @abstractmethod
    def origins(
        self, original: Procedure, predicted: Procedure, keep_spans: bool
    ) -> dict[str, Origin | None]:
        """Say where each of this task's layers in a prediction came from."""

    @staticmethod
    @abstractmethod
    def document_counts(gold: Procedure, predicted: Procedure) -> Counts: ...

    @staticmethod
    @abstractmethod
    def summarise(rows: Rows) -> Scores: ...

    def counts(self, pairs: Sequence[tuple[Procedure, Procedure]]) -> Documents:
        """Count pairs of gold and predicted procedures, as far as the second predict this task."""
        if not any(self.has_labels(predicted) for _, predicted in pairs):
            return {}
        return {gold.id: self.document_counts(gold, predicted) for gold, predicted in pairs}
