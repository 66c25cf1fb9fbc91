"""Students outside a test."""

from fastapi import APIRouter

from dllm.service import replies, requests
from dllm.service.proctor import Proctor


def routes(proctor: Proctor) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["Students"])

    @router.post("/responses")
    def add_responses(body: requests.NewResponses) -> replies.Receipt:
        """Stores answers that were given elsewhere. Safe to send twice."""
        return proctor.students().add(body.responses)

    @router.get("/students/{student:path}/mastery")
    def student_mastery(student: requests.Id) -> replies.Diagnosis:
        """A student's mastery, from all that the service holds of them."""
        students = proctor.students()
        return replies.Diagnosis(model_version=students.served.version, mastery=students.mastery(student))

    @router.delete("/students/{student:path}")
    def erase_student(student: requests.Id) -> replies.Erased:
        """Erases a student's tests and answers from the store. `dllm forget` also clears a model's folder."""
        erased = proctor.records.erase(student)
        return replies.Erased(**erased._asdict(), in_model=student in proctor.versions.current.model.students)

    @router.get("/roster")
    def roster() -> replies.Roster:
        """The students in the model's folder."""
        table = proctor.versions.current.model.dataset.roster.reindex(columns=["name", "class"]).astype(object)
        rows = table.where(table.notna(), None).rename_axis("student").reset_index().to_dict("records")
        return replies.Roster.model_validate({"students": rows})

    @router.post("/diagnose")
    def diagnose(body: requests.Diagnose) -> replies.Diagnosis:
        """The mastery of the students in `responses`. Nothing is stored."""
        students = proctor.students()
        return replies.Diagnosis(model_version=students.served.version, mastery=students.diagnose(body.responses))

    @router.post("/predict")
    def predict(body: requests.Predict) -> replies.Predictions:
        """The chance of a right answer for each pair. Nothing is stored."""
        students = proctor.students()
        predictions = students.predict(body.pairs, body.responses).to_dict("records")
        return replies.Predictions(model_version=students.served.version, predictions=predictions)

    return router
