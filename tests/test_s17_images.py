"""s17: an image that read_file shows is made to fit, as one from an MCP server is."""

from pictures import picture, sizes, truncated

from oneloop.api import call, refuse_images


def read(path):
    return call("read_file", path=path)


def test_a_large_image_is_scaled_to_fit_and_the_file_stays(agent):
    path = agent.write("thread.png", picture(1, 9000))
    assert sizes(agent.run(read("thread.png")).requests[1]) == [(1, 2000)]
    assert path.read_bytes() == picture(1, 9000)


def test_a_damaged_image_is_never_sent(agent):
    agent.write("half.png", truncated())
    assert not agent.run(read("half.png")).requests[1].images


def test_with_a_model_that_reads_only_text_the_conversation_goes_on(agent):
    agent.write("shot.png", picture(40, 30))
    run = agent.talk(["one", "two"], read("shot.png"), "One.", "Two.", faults=refuse_images())
    assert run.stdout.split() == ["One.", "Two."]
    assert [request.status for request in run.requests] == [200, 400, 200, 200]
