"""The service, through the official Python client. service.mjs starts the server, the model and an MCP server."""

import asyncio
import json
import os
import subprocess
import unittest
import uuid
from datetime import timedelta
from pathlib import Path

import anthropic
import pydantic
from anthropic.types.beta import sessions as session_types

MODEL = "claude-sonnet-4-6"
TOOLSET = {"type": "agent_toolset_20260401"}
ASKING = {**TOOLSET, "configs": [{"name": "bash", "permission_policy": {"type": "always_ask"}}]}
LOOKUP = {"type": "custom", "name": "lookup", "description": "Looks up.", "input_schema": {"type": "object"}}
INTERRUPT = {"type": "user.interrupt"}
# The model answers with its tools, the results that it has been given, and the last message.
REPORT = "report"

RUN = ["session.status_running", "session.thread_status_running"]
IDLE = ["session.thread_status_idle", "session.usage", "session.status_idle"]
ANSWER = ["span.model_request_start", "agent.message", "span.model_request_end"]
STREAM_EVENT = pydantic.TypeAdapter(session_types.BetaManagedAgentsStreamSessionEvents)


def connect(**options):
    """By default the client takes whatever comes. This one checks each response against its types."""
    return anthropic.Anthropic(_strict_response_validation=True, max_retries=0, timeout=60, **options).beta


def new_workspace():
    command = ["node", os.environ["CLI"], "serve", "keys", "create", uuid.uuid4().hex, "--data", "data"]
    return connect(api_key=subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip())


api = connect()


def text(words):
    return {"type": "text", "text": words}


def calls(name, **arguments):
    return {"type": "tool_use", "name": name, "input": arguments}


def message(words, *blocks):
    return {"type": "user.message", "content": [*blocks, text(words)]}


def confirm(call_id, result="allow", **more):
    return {"type": "user.tool_confirmation", "tool_use_id": call_id, "result": result, **more}


def cents(amount):
    return {"type": "limit", "max_list_cost": {"amount": str(amount), "currency": "USD"}}


def types(events):
    return [event.type for event in events]


def ids(items):
    return [item.id for item in items]


def only(events, kind):
    return [event for event in events if event.type == kind]


def report(events):
    return json.loads(only(events, "agent.message")[-1].content[0].text)


def create_session(replies, agent=None, **fields):
    system = f"Script {uuid.uuid4().hex}: {json.dumps(replies)}"
    made = api.agents.create(name="Tester", model=MODEL, system=system, **(agent or {}))
    return api.sessions.create(agent=made.id, environment_id=api.environments.create(name="Tests").id, **fields)


class Session:
    """A session with an open stream, whose agent the model answers with `replies`."""

    def __init__(self, test, replies, previews=anthropic.omit, **fields):
        self.created = create_session(replies, **fields)
        self.id = self.created.id
        self.stream = test.enterContext(api.sessions.events.stream(self.id, event_deltas=previews))
        self.seen = []

    def send(self, *events):
        return api.sessions.events.send(self.id, events=events).data

    def read_until(self, kind="session.status_idle"):
        start = len(self.seen)
        for event in self.stream:
            STREAM_EVENT.validate_python(event.to_dict())
            self.seen.append(event)
            if event.type == kind:
                return self.seen[start:]
        raise AssertionError(f"The stream ended before {kind}, after {types(self.seen[start:])}")

    def turn(self, *events):
        self.send(*events)
        return self.read_until()

    def history(self, **query):
        return list(api.sessions.events.list(self.id, **query))


class Resources(unittest.TestCase):
    def test_agents_have_versions(self):
        agents = new_workspace().agents
        first = agents.create(name="A", model=MODEL, system="Old.", tools=[ASKING, LOOKUP], metadata={"a": "1"})
        self.assertEqual(first.tools[0].configs[0].permission_policy.type, "always_ask")
        second = agents.update(first.id, version=1, system=None, metadata={"a": None, "b": "2"})
        self.assertEqual((second.version, second.system, second.metadata), (2, None, {"b": "2"}))
        with self.assertRaises(anthropic.ConflictError):
            agents.update(first.id, version=1, name="Stale")
        self.assertEqual(agents.retrieve(first.id, version=1), first)
        self.assertEqual(list(agents.versions.list(first.id, limit=1)), [second, first])

        other = agents.create(name="B", model={"id": MODEL, "effort": "low"})
        self.assertIsNotNone(agents.archive(first.id).archived_at)
        self.assertEqual(ids(agents.list()), [other.id])
        self.assertEqual(ids(agents.list(limit=1, include_archived=True)), [other.id, first.id])

    def test_environments(self):
        own = new_workspace()
        made = own.environments.create(name="E", config={"type": "cloud", "networking": {"type": "unrestricted"}})
        updated = own.environments.update(made.id, name="F", description="For tests")
        self.assertEqual((updated.name, updated.config), ("F", made.config))
        self.assertEqual([own.environments.retrieve(made.id)] * 2, [updated, *own.environments.list()])
        own.environments.archive(made.id)
        with self.assertRaises(anthropic.BadRequestError) as refused:
            own.sessions.create(agent=own.agents.create(name="A", model=MODEL).id, environment_id=made.id)
        self.assertEqual(refused.exception.error_code, "environment_archived")
        self.assertEqual(own.environments.delete(made.id).type, "environment_deleted")
        self.assertRaises(anthropic.NotFoundError, own.environments.retrieve, made.id)

    def test_a_session_is_updated_archived_and_deleted(self):
        s = Session(self, [REPORT], title="Old")
        self.assertEqual(api.sessions.update(s.id, title="New", agent={"tools": [LOOKUP]}).title, "New")
        self.assertEqual(s.read_until("session.updated")[0].title, "New")
        self.assertEqual(report(s.turn(message("Hi")))["tools"], ["lookup"])
        self.assertEqual(api.sessions.archive(s.id).status, "terminated")
        self.assertRaises(anthropic.ConflictError, s.send, message("Hi"))
        self.assertEqual(api.sessions.delete(s.id).type, "session_deleted")
        self.assertEqual(types(s.stream), ["session.deleted"])
        self.assertRaises(anthropic.NotFoundError, api.sessions.retrieve, s.id)

    def test_sessions_are_listed(self):
        own = new_workspace()
        agent = own.agents.update(own.agents.create(name="A", model=MODEL).id, system="New.").id
        environment_id = own.environments.create(name="E").id
        given = [
            agent,
            {"type": "agent", "id": agent, "version": 1},
            {"type": "agent_with_overrides", "id": agent, "system": "Own."},
        ]
        made = [own.sessions.create(agent=each, environment_id=environment_id) for each in given]
        self.assertEqual([each.agent.system for each in made], ["New.", None, "Own."])

        def listed(**query):
            return ids(own.sessions.list(limit=2, **query))

        self.assertEqual((listed(order="asc"), listed()), (ids(made), ids(made)[::-1]))
        self.assertEqual(listed(agent_id=agent, agent_version=1), [made[1].id])
        self.assertEqual(listed(created_at_gte=made[0].created_at, statuses=["idle", "running"]), listed())
        self.assertEqual(listed(created_at_lte=made[0].created_at - timedelta(seconds=1)), [])
        own.sessions.archive(made[0].id)
        self.assertEqual(listed(statuses=["running", "terminated"], include_archived=True), [made[0].id])

    def test_a_file_is_uploaded_attached_and_deleted(self):
        file = api.files.upload(file=('nötes "1".txt', b"Buy milk.", "text/plain"))
        self.assertEqual((file.filename, file.size_bytes), ('nötes "1".txt', 9))
        self.assertEqual(api.files.retrieve_metadata(file.id), file)
        self.assertIn(file.id, ids(api.files.list(limit=1)))
        document = {"type": "document", "source": {"type": "file", "file_id": file.id}}
        told = report(Session(self, [REPORT]).turn(message("Look.", document)))
        self.assertEqual(told["last"][-2]["source"]["data"], "Buy milk.")
        self.assertEqual(api.files.delete(file.id).type, "file_deleted")
        self.assertRaises(anthropic.NotFoundError, api.files.download, file.id)

    def test_uploads_are_mounted_and_outputs_become_files(self):
        content = bytes(range(256)) * 4096
        Path("all.bin").write_bytes(content)
        resources = [{"type": "file", "file_id": api.files.upload(file=Path("all.bin")).id, "mount_path": "in/a.bin"}]
        copy = calls("Bash", command="cat $UPLOADS/in/a.bin > $OUTPUTS/b.bin")
        s = Session(self, [copy, text("Done.")], agent={"tools": [TOOLSET]}, resources=resources)
        self.assertEqual(s.created.resources[0].mount_path, "/mnt/session/uploads/in/a.bin")
        s.turn(message("Copy"))
        [output] = [file for file in api.files.list(scope_id=s.id) if file.filename == "b.bin"]
        self.assertEqual((output.scope.id, api.files.download(output.id).read()), (s.id, content))


class Refusals(unittest.TestCase):
    def test_a_key_sees_only_its_workspace(self):
        self.assertRaises(anthropic.AuthenticationError, connect(api_key="wrong").agents.list)
        self.assertRaises(anthropic.PermissionDeniedError, api.agents.list, workspace_id="other")
        session, other = create_session([]), new_workspace()
        self.assertEqual(list(other.sessions.list()), [])
        for call in [other.sessions.retrieve, other.sessions.events.list, other.sessions.events.stream]:
            self.assertRaises(anthropic.NotFoundError, call, session.id)

    def test_what_is_not_built_is_refused_by_name(self):
        session = create_session([])
        outcome = {"type": "user.define_outcome", "description": "d", "rubric": {"type": "text", "content": "r"}}
        attempts = {
            "skills": lambda: api.agents.create(name="A", model=MODEL, skills=[{"type": "anthropic", "skill_id": "pdf"}]),
            "self_hosted": lambda: api.environments.create(name="E", config={"type": "self_hosted"}),
            "vault_ids": lambda: create_session([], vault_ids=["vlt_1"]),
            "user.define_outcome": lambda: api.sessions.events.send(session.id, events=[outcome]),
            "threads": lambda: api.sessions.threads.list(session.id),
            "vaults": lambda: api.vaults.list(),
        }
        for name, attempt in attempts.items():
            with self.subTest(name), self.assertRaisesRegex(anthropic.BadRequestError, name) as refused:
                attempt()
            self.assertRegex(refused.exception.request_id, "^req_")


class Turns(unittest.TestCase):
    def test_a_turn_is_streamed_as_it_is_listed_and_is_counted(self):
        content = [{"type": "thinking", "thinking": "Hm."}, text("Grüße\u2028😀")]
        s = Session(self, [{"content": content, "usage": {"input_tokens": 10_000, "output_tokens": 2000}}])
        [sent] = s.send(message("Hi"))
        events = s.read_until()
        self.assertEqual(types(events), [*RUN, "user.message", ANSWER[0], "agent.thinking", *ANSWER[1:], *IDLE])
        self.assertEqual((events[2].id, events[5].content[0].text), (sent.id, "Grüße\u2028😀"))
        self.assertEqual((s.history(limit=3), s.history(order="desc")), (events, events[::-1]))
        self.assertEqual(s.history(types=["user.message", "agent.message"]), [events[2], events[5]])
        self.assertEqual(s.history(created_at_gt=events[-1].processed_at), [])
        for usage in [api.sessions.retrieve(s.id).usage, events[-2].usage]:
            self.assertEqual((usage.input_tokens, usage.output_tokens, usage.list_cost.amount), (10_000, 2000, "6"))

    def test_previews_arrive_while_the_model_writes(self):
        first, rest = "The first 24 characters ", "[after previewed]"
        s = Session(self, [text(first + rest)], previews=["agent.message"])
        s.send(message("Hi"))
        *_, start, piece = s.read_until("event_delta")
        self.assertEqual((piece.event_id, piece.delta.content.text), (start.event.id, first))
        Path("previewed").touch()
        [whole] = only(s.read_until(), "agent.message")
        self.assertEqual((whole.id, whole.content[0].text), (start.event.id, first + rest))
        self.assertEqual(s.history(), [event for event in s.seen if not event.type.startswith("event_")])

    def test_initial_events_start_a_session(self):
        s = Session(self, [text("The first 24 characters [after attached]")], initial_events=[message("Hi")])
        self.assertEqual(s.created.status, "running")
        Path("attached").touch()
        self.assertEqual(s.read_until()[-1].stop_reason.type, "end_turn")

    def test_the_toolset(self):
        script = [
            calls("Write", file_path="a.txt", content="one\n"),
            calls("Edit", file_path="a.txt", old_string="one", new_string="two"),
            [calls("Read", file_path="a.txt"), calls("Glob", pattern="*.txt"), calls("Grep", pattern="two")],
            calls("Bash", command="cat a.txt; exit 3"),
            calls("WebFetch", url=os.environ["MCP_URL"], prompt="Read"),
            REPORT,
        ]
        toolset = {**TOOLSET, "configs": [{"name": "web_fetch", "allowed_domains": ["docs.test"]}]}
        events = Session(self, script, agent={"tools": [toolset]}).turn(message("Go"))
        uses = only(events, "agent.tool_use")
        self.assertEqual([use.name for use in uses], ["write", "edit", "read", "glob", "grep", "bash", "web_fetch"])
        results = {result.tool_use_id: result for result in only(events, "agent.tool_result")}
        self.assertEqual([results[use.id].is_error for use in uses], [False] * 5 + [True] * 2)
        for use, words in zip(uses[2:], ["two", "a.txt", "a.txt", "two", "only from docs.test"]):
            self.assertIn(words, results[use.id].content[0].text)

    def test_waiting_calls_are_answered_in_any_order(self):
        script = [[calls("Bash", command="echo a"), calls("lookup", q=1), calls("Bash", command="echo b")], REPORT]
        s = Session(self, script, agent={"tools": [ASKING, LOOKUP]})
        a, lookup, b = s.turn(message("Go"))[-1].stop_reason.event_ids
        with self.assertRaisesRegex(anthropic.BadRequestError, "waiting on responses to events"):
            s.send(message("Hello?"))
        self.assertEqual(s.turn(confirm(b, "deny", deny_message="Not b."))[-1].stop_reason.event_ids, [a, lookup])
        result = {"type": "user.custom_tool_result", "custom_tool_use_id": lookup, "content": [text("42")]}
        self.assertEqual(s.turn(result)[-1].stop_reason.event_ids, [a])
        self.assertEqual(report(s.turn(confirm(a)))["results"], [["a", False], ["42", False], ["Not b.", True]])

    def test_the_tool_runner_of_the_asynchronous_client_serves_a_custom_tool(self):
        @anthropic.beta_async_tool
        async def lookup(q: int) -> str:
            """Looks up."""
            return str(q * 7)

        async def serve(session_id):
            async with anthropic.AsyncAnthropic() as client:
                runner = client.beta.sessions.events.tool_runner(session_id, tools=[lookup], max_idle=0.1)
                return [call async for call in runner]

        s = Session(self, [calls("lookup", q=6), REPORT], agent={"tools": [LOOKUP]})
        s.turn(message("Go"))
        self.assertEqual(len(asyncio.run(asyncio.wait_for(serve(s.id), 60))), 1)
        self.assertEqual(report(s.read_until())["results"], [["42", False]])

    def test_mcp_servers(self):
        servers = [{"type": "url", "name": name, "url": f"{os.environ['MCP_URL']}/{name}"} for name in ["mcp", "down"]]
        tools = [{"type": "mcp_toolset", "mcp_server_name": server["name"]} for server in servers]
        s = Session(self, [calls("mcp__mcp__echo", a=1), text("Done.")], agent={"mcp_servers": servers, "tools": tools})
        events = s.turn(message("Go"))
        [failure], [use] = only(events, "session.error"), only(events, "agent.mcp_tool_use")
        self.assertEqual((failure.error.type, failure.error.mcp_server_name), ("mcp_connection_failed_error", "down"))
        self.assertEqual((use.mcp_server_name, use.name, use.evaluated_permission), ("mcp", "echo", "ask"))
        [result] = only(s.turn(confirm(use.id)), "agent.mcp_tool_result")
        self.assertEqual((result.mcp_tool_use_id, result.content[0].text), (use.id, 'echo got {"a":1}'))

    def test_an_interrupt_stops_a_reply_and_a_command(self):
        script = [{"content": text("Never ends"), "stallAfter": 3}, calls("Bash", command="sleep 300")]
        s = Session(self, script, agent={"tools": [TOOLSET]}, previews=["agent.message"])
        s.send(message("Go"))
        s.read_until("event_delta")
        self.assertEqual(types(s.turn(INTERRUPT, message("Instead"))), [ANSWER[2], "user.interrupt", *IDLE])
        s.read_until("span.model_request_end")
        self.assertEqual(types(s.turn(INTERRUPT)), ["agent.tool_result", "user.interrupt", *IDLE])

    def test_a_message_joins_the_running_turn(self):
        waits = calls("Bash", command=f"until [ -e {Path('joined').resolve()} ]; do sleep 0.02; done")
        s = Session(self, [waits, REPORT], agent={"tools": [TOOLSET]})
        s.send(message("First"))
        s.read_until("agent.tool_use")
        [queued] = s.send(message("Second"))
        self.assertEqual((queued.processed_at, s.history()[-1]), (None, queued))
        Path("joined").touch()
        events = s.read_until()
        self.assertEqual(types(events), [ANSWER[2], "agent.tool_result", "user.message", *ANSWER, *IDLE])
        self.assertIn("Second", json.dumps(report(events)["last"]))

    def test_faults_of_the_model(self):
        s = Session(self, [{"status": 529}, {"status": 400}])
        events = s.turn(message("Go"))
        errors = [(event.error.type, event.error.retry_status.type) for event in only(events, "session.error")]
        self.assertEqual(errors, [("model_overloaded_error", "retrying"), ("model_request_failed_error", "exhausted")])
        self.assertEqual(events[-1].stop_reason.type, "retries_exhausted")

    def test_a_budget_stops_a_session_until_it_is_raised(self):
        costly = {"content": calls("Bash", command="true"), "usage": {"output_tokens": 20_000}}
        s = Session(self, [costly, text("Done.")], agent={"tools": [TOOLSET]}, budget=cents(25))
        self.assertEqual(s.turn(message("Go"))[-1].stop_reason.type, "budget_reached")
        api.sessions.update(s.id, budget=cents(500))
        self.assertEqual(types(s.read_until()), ["session.updated", *RUN, *ANSWER, *IDLE])


unittest.main()
