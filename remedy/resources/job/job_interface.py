from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from remedy.resources.shared.rehearsed import RehearsedResource
from remedy.resources.types import AnyCase, OneOrMore


class JobInterface(RehearsedResource):
    """```yaml
    - name: NCCL takes an interface that its peers reach
      job_interface: {library: nccl}
    ```

    Makes a library offer an address that its peers reach, in each place where it is used. A setting that
    works stays. One that fails is taken out or corrected where it stands, and a variable is added only where
    nothing less would do.
    """

    library: OneOrMore[
        Annotated[Literal["gloo", "nccl", "hccl", "vllm", "sglang", "ray", "paddle-ps"], AnyCase]
    ] = Field(min_length=1, description="Whose choice is meant.")

    @property
    def subjects(self) -> tuple[str, ...]:
        return tuple(self.library)


RESOURCE = JobInterface
