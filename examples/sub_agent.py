"""Hands a job to a sub-agent with a token that reaches one sandbox, for five minutes, and then revokes it."""

from glovebox import Client, Sandbox, api, errors

COUNT_WORDS = "tr ' ' '\\n' < notes.txt | sort | uniq -c | sort -rn > counts.txt"


def sub_agent(client: Client, own_id: str, other_id: str) -> None:
    """Does its job, and then tries for more. It could as well be another process, with the token as its API key."""
    sandbox = Sandbox.get(own_id, client=client)
    sandbox.run(COUNT_WORDS, check=True)
    print("sub-agent: wrote counts.txt")

    try:
        Sandbox.get(other_id, client=client)
    except errors.NotFound as error:
        print(f"sub-agent: may not read the other sandbox ({error.code})")
    try:
        sandbox.update(network={"allow": ["api.example.com"]})
    except errors.Forbidden as error:
        print(f"sub-agent: may not open the network ({error.code})")


with Client() as lead, Sandbox.create(client=lead) as workspace, Sandbox.create(client=lead) as private:
    workspace.files.write("notes.txt", "the lead keeps the key and lends the token")
    token = lead.tokens.create(
        actor="word-counter",
        sandboxes=[workspace.id],
        scopes=["sandboxes:read", "commands:write"],
        ttl_seconds=300,
    )

    with Client(api_key=token.token) as delegate:
        sub_agent(delegate, workspace.id, private.id)
        lead.tokens.revoke(token.id)

        count, word = workspace.files.read_text("counts.txt").split()[:2]
        print(f"lead: the commonest word is {word!r}, {count} times")
        for event in lead.items(api.list_audit_events(actor=token.actor, action="command.exec")):
            print(f"lead: the audit log has {event.action} by {event.actor.rpartition(':')[2]}")

        try:
            Sandbox.get(workspace.id, client=delegate)
        except errors.Unauthenticated as error:
            print(f"sub-agent: is shut out ({error.code})")
