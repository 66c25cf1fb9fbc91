from typing import Annotated

from typer import Argument, Option

from dllm.errors import DllmError


def forget(
    students: Annotated[list[str], Argument(metavar="STUDENT...", help="The ids of the students to erase.")],
    model: Annotated[
        list[str] | None,
        Option(metavar="FOLDER", help="A model folder to clear, besides those that were served. May be repeated."),
    ] = None,
    store: Annotated[str | None, Option(metavar="URL", help="The store, as `dllm serve` was given it.")] = None,
) -> None:
    """Erase students from the service's store, model folders and the caches, and list the copies out of reach."""
    from dllm.service import forgetting
    from dllm.service.offline import existing_store

    erasure = forgetting.forget([student.strip() for student in students], existing_store(store), model or [])
    print(erasure.text())
    if erasure.namesakes:
        raise DllmError("Students are erased by id, and names can be shared. Run this again with the right one's id.")
    if erasure.failed:
        raise DllmError("Some copies weren't erased. Mend the cause above, and run this again.")
