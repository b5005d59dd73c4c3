"""`holdall webhook`."""

from tests.support.receiver import SECRET


def test_create_list_set_test_and_delete(cli, store, docs, receiver):
    url = f"http://ann:hunter2@{receiver.address}/hook"
    filters = "--bucket", "docs", "--prefix", "in/", "--kinds", "Created, deleted"
    made = cli.json("webhook create", "thumbs", url, *filters, "--timeout", "5s")
    assert (made["kinds"], made["timeout"]) == (["created", "deleted"], 5)
    receiver.secret = made["secret"]
    assert "answered 200" in cli("webhook test", "thumbs")
    receiver.status = 500
    assert "answered 500" in cli.refusal("webhook test", "thumbs")

    docs.put("in/a", b"")
    assert cli.json("webhook list")[0]["behind"] == 1
    listed = cli("webhook list") + cli("webhook list", "--json")
    assert "created,deleted in docs/in/*" in listed
    assert "hunter2" not in listed and made["secret"] not in listed

    assert "arn:minio:sqs::thumbs:webhook" in cli("webhook set", "thumbs", "--format", "s3")
    assert "name what to change" in cli.refusal("webhook set", "thumbs")
    cli("webhook delete", "thumbs")
    assert "no webhook is named" in cli.refusal("webhook test", "thumbs")


def test_a_target_and_a_given_secret(cli, store, receiver):
    assert SECRET in cli("webhook create", "hook", receiver.url, "--target", "--secret", SECRET)
    assert (store.webhooks.get("hook").format, store.webhooks.get("hook").target) == ("s3", True)
    cli("webhook set", "hook", "--no-target", "--paused")
    assert (store.webhooks.get("hook").target, store.webhooks.get("hook").paused) == (False, True)
    cli("webhook set", "hook", "--no-paused")
    assert not store.webhooks.get("hook").paused
