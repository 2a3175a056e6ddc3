import re
from pathlib import Path

import pytest

MANUAL = Path(__file__).parents[2] / "docs" / "primitives.md"


@pytest.mark.host_only
def test_the_examples_in_the_manual_hold():
    examples = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    assert examples
    exec("\n".join(examples), {})  # noqa: S102
