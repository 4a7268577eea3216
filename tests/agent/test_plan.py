from tests.support.model_server import Reply, calling
from tests.support.server import of_type

STEPS = [{"step": "Pick sorrel", "status": "completed"}, {"step": "Wash it", "status": "pending"}]


def test_a_plan_outlasts_a_summary_and_not_clear(model, open_chat):
    chat = open_chat()
    model.script(calling("update_plan", plan=STEPS), Reply("ok"), Reply("A summary."))
    assert of_type(chat.turn(), "plan")[0]["steps"] == STEPS
    chat.turn("/compact")
    chat.turn()
    assert "- completed: Pick sorrel\\n- pending: Wash it" in model.latest.everything
    chat.turn("/clear")
    chat.turn()
    assert "sorrel" not in model.latest.everything


def test_another_agents_spelling_is_taken_and_a_bad_plan_is_not(model, open_chat):
    todos = [{"content": each["step"], "status": each["status"], "id": "1"} for each in STEPS]
    model.script(calling("TodoWrite", todos=todos), calling("update_plan", plan=STEPS * 16))
    frames = open_chat().turn()
    assert [plan["steps"] for plan in of_type(frames, "plan")] == [STEPS]
    assert "at most 30" in of_type(frames, "tool_result")[1]["text"]
