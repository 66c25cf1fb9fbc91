"""The exercises that tests draw on."""

from itertools import chain

from fastapi import APIRouter

from dllm.service import replies, requests
from dllm.service.proctor import Proctor
from dllm.service.refusals import NotFoundError


def routes(proctor: Proctor) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["Exercises"])

    @router.get("/bank")
    def read_bank() -> replies.Bank:
        """The model's concepts, and how many exercises a test in the browser can ask of each."""
        served, withdrawn = proctor.versions.current, proctor.read_withdrawn()
        catalogue, curriculum = served.catalogue, served.model.curriculum
        shown = curriculum.positions([name for name in catalogue.multiple_choice() if name not in withdrawn])
        counts = curriculum.q_matrix[shown].sum(axis=0)
        return replies.Bank(
            model_version=served.version,
            exercises=len(catalogue.exercises),
            multiple_choice=len(shown),
            withdrawn=sorted(withdrawn),
            concepts=[
                replies.BankConcept(concept=concept, name=name, multiple_choice=int(count))
                for (concept, name), count in zip(catalogue.concept_names.items(), counts, strict=True)
            ],
        )

    @router.put("/withdrawn/{exercise:path}")
    def withdraw(exercise: requests.Id) -> replies.Withdrawn:
        """Stops every test from asking an exercise. Where it is pending, another takes its place."""
        running = map(proctor.versions.get, proctor.store.running_versions())
        if not any(exercise in served.catalogue.exercises for served in chain([proctor.versions.current], running)):
            raise NotFoundError(f"The model doesn't know the exercise {exercise!r}.")
        proctor.records.withdraw(exercise)
        return replies.Withdrawn(withdrawn=sorted(proctor.read_withdrawn()))

    @router.delete("/withdrawn/{exercise:path}")
    def reinstate(exercise: requests.Id) -> replies.Withdrawn:
        """Lets tests ask a withdrawn exercise again."""
        proctor.records.reinstate(exercise)
        return replies.Withdrawn(withdrawn=sorted(proctor.read_withdrawn()))

    return router
