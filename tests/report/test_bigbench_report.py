import json

from lxml import html

from tests.bigbench.test_bigbench_flow import bigbench, service, task  # noqa: F401


def publish(project, name, size, grade, shots=0):
    scores = {"multiple_choice_grade": grade, "expected_calibration_error": 0.1}
    record = {"score_dict": scores, "preferred_score": "multiple_choice_grade"}
    record |= {"number_of_shots": shots, "low_score": 0.25, "high_score": 1}
    model = {"model_family": "<b>Old", "model_name": name, "total_params": size}
    content = {"task": {"task_name": "winowhy"}, "model": model, "scores": [record]}
    project.write(f"scores_{name}.json", json.dumps(content))
    return f"scores_{name}.json"


def test_our_run_is_plotted_among_the_published_ones(project, service, deepl):  # noqa: F811
    with (project.folder / "langgap.toml").open("a") as settings:
        settings.write('\nmodels."echo:m".parameters = 100_000_000')
    service.weigh = lambda text: -1.0 if text.endswith("green") else -2.0
    files = [publish(project, "s", 10**6, 0.25), publish(project, "l", 10**9, 0.625)]
    project.write("raters.csv", "task,average\nwinowhy,80\n")
    files += [publish(project, "other_shots", 10**12, 1, shots=3), "--raters", "raters.csv"]
    project.langgap("bigbench-import", *files)
    bigbench(project, task("winowhy"), "--languages", "de", "--translator", "deepl")
    page = html.parse(project.folder / "data" / "processed" / "report.html")

    def first(path):
        return " ".join(page.xpath(f"string({path})").split())

    assert first("//*[@class='lite']//td") == "100.0 n = 4 partial: 1 of 24 tasks"
    assert first("//*[@class='tasks']//td") == "100.0 n = 4"
    assert first("//*[@class='keywords']//td") == "100.0 1 task"
    assert "in German 0 shots, translated by deepl" in first("//*[@class='translated']//tbody")
    assert "another version" in first("//*[@class='sheet']/h4")
    score, calibration = page.xpath("(//*[@class='sheet'])[1]//*[@class='plot']")
    # From a million parameters to ten billion, and from a score of 100 down to 0.
    assert score.xpath(".//svg[@class='ring']/@*")[1:] == ["50.00%", "0.00%"]
    assert score.xpath(".//circle/@cx | .//circle/@cy") == ["0.00%", "100.00%", "75.00%", "50.00%"]
    assert score.xpath(".//line[@class='level']/@y1") == ["20.00%"]
    assert "<b>Old" in score.text_content()
    assert "echo:m: 0.27" in calibration.text_content()  # 1 / (1 + e)
