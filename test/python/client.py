"""The features of the Python client that the examples leave out. examples.mjs runs each, and scripts its model."""

import asyncio
import os
import shutil
import sys
import uuid

import claude_agent_sdk as sdk


def options(**more):
    return sdk.ClaudeAgentOptions(cli_path="agent-kernel", **more)


async def ask(prompt="go", **more):
    messages = [message async for message in sdk.query(prompt=prompt, options=options(**more))]
    return [message for message in messages if isinstance(message, sdk.ResultMessage)][-1]


async def allow(*_):
    return sdk.PermissionResultAllow()


async def structured_output():
    schema = {"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}
    result = await ask(output_format={"type": "json_schema", "schema": schema}, include_partial_messages=True)
    assert result.structured_output == {"count": 3}


async def session_store():
    store = sdk.InMemorySessionStore()
    first = await ask(session_store=store)
    shutil.rmtree(os.path.expanduser("~/.claude"))
    assert (await ask(session_store=store, resume=first.session_id)).result == "remembered"

    entries = await store.load({"project_key": sdk.project_key_for_directory("."), "session_id": first.session_id})
    ids = [entry["uuid"] for entry in entries if "uuid" in entry]
    assert len(ids) == len(set(ids))
    assert [entry["type"] for entry in entries].count("assistant") == 2


async def controls():
    prompt_id = str(uuid.uuid4())

    async def second_prompt():
        yield {"type": "user", "uuid": prompt_id, "message": {"role": "user", "content": "write"}}

    async with sdk.ClaudeSDKClient(options(allowed_tools=["Bash"], enable_file_checkpointing=True)) as client:
        assert (await client.get_server_info())["models"]
        await client.query("wait")
        async for message in client.receive_response():
            if isinstance(message, sdk.AssistantMessage):
                await client.interrupt()
        assert message.subtype == "error_during_execution"

        await client.set_model("haiku")
        await client.set_permission_mode("acceptEdits")
        await client.query(second_prompt())
        result = [message async for message in client.receive_response()][-1]
        assert result.result.startswith("claude-haiku") and os.path.exists("new.txt")

        assert (await client.get_context_usage())["totalTokens"] > 0
        await client.rewind_files(prompt_id)
        assert not os.path.exists("new.txt")


async def verbatim_prompt():
    # The client compares our version with its own program's, and warns.
    os.environ["CLAUDE_AGENT_SDK_SKIP_VERSION_CHECK"] = "1"
    assert (await ask("/clear", verbatim_prompts=True)).result == "as written"


async def guard_that_fails():
    async def broken(*_):
        raise RuntimeError("broken")

    warnings = []
    hooks = {"PreToolUse": [sdk.HookMatcher(hooks=[broken], on_failure="block")]}
    await ask(hooks=hooks, allowed_tools=["Write"], stderr=warnings.append)
    assert not os.path.exists("new.txt")
    assert warnings == ["agent-kernel: A PreToolUse hook failed: broken"], warnings


async def error_result():
    try:
        await ask(max_turns=1)
    except Exception as error:
        assert "maximum number of turns (1)" in str(error), error
    else:
        raise AssertionError("nothing was raised")


async def no_prompt():
    async def nothing():
        return
        yield

    assert [message async for message in sdk.query(prompt=nothing(), options=options(can_use_tool=allow))] == []


async def background_agent():
    result = await ask("MAIN-PROMPT", can_use_tool=allow)
    assert result.result == "done" and os.path.exists("late.txt")


asyncio.run(globals()[sys.argv[1]]())
