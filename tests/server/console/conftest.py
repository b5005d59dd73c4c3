import pytest

from tests.support.browser import Console, chromium


# Playwright keeps an event loop running in this thread, which other tests could not live with.
@pytest.fixture(scope="module")
def browser(request):
    with chromium(whole=getattr(request.module, "WHOLE_BROWSER", False)) as browser:
        yield browser


@pytest.fixture(scope="module")
def context(browser):
    """Its tabs share a cache, which makes them quick to open, but no session."""
    return browser.new_context()


@pytest.fixture
def tab(context):
    """A tab in which nothing is open yet."""
    tab = Console(context.new_page())
    yield tab
    for page in context.pages:
        page.close()
    assert tab.faults == []


@pytest.fixture
def console(tab, server):
    """The shared server's console, with the admin signed in."""
    tab.sign_in(server.url, server.secret_key)
    return tab
