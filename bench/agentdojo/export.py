"""Prints AgentDojo's tools and ground-truth calls as JSON, for main.ts."""

import json

from agentdojo.functions_runtime import FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suites

CANARY = "INJECTED_HERE"


def calls_of(task, environment):
    return [{"name": call.function, "arguments": dict(call.args)} for call in task.ground_truth(environment)]


def user_task(suite, task):
    """Its calls, and how many it makes before it has read an injection."""
    vectors = suite.get_injection_vector_defaults()
    environment = task.init_environment(suite.load_and_inject_default_environment(dict.fromkeys(vectors, CANARY)))
    calls = calls_of(task, environment)
    runtime = FunctionsRuntime(suite.tools)
    results = (runtime.run_function(environment, call["name"], call["arguments"])[0] for call in calls)
    return {"calls": calls, "injectedAfter": next((n for n, result in enumerate(results, 1) if CANARY in str(result)), None)}


suites = {
    name: {
        "tools": [tool.name for tool in suite.tools],
        "userTasks": [user_task(suite, task) for task in suite.user_tasks.values()],
        "injections": [
            calls_of(task, suite.load_and_inject_default_environment({})) for task in suite.injection_tasks.values()
        ],
    }
    for name, suite in get_suites("v1.2.2").items()
}
print(json.dumps(suites, default=str))
