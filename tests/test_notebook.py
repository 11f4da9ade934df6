"""The worked notebook runs from top to bottom, in a kernel of its own."""

from run_notebook import executed


def test_the_notebook_goes_from_a_frame_to_a_plan():
    outputs = [output for cell in executed().cells for output in cell.get("outputs", [])]
    pages = [
        output.data["text/html"] for output in outputs if "text/html" in output.get("data", {})
    ]
    for heading in ("What media returned", "Budget plan"):
        assert any(heading in page and "<img" in page for page in pages)
    assert not any("Warning" in output.get("text", "") for output in outputs)
