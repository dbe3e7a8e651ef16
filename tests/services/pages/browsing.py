"""Chromium, the screens that the pages must suit, and what a reader does and sees there."""

from tests.services.programs import program

_DESKTOP = {"viewport": {"width": 1280, "height": 800}}
SCREENS = {
    "desktop": _DESKTOP,
    "dark": _DESKTOP | {"color_scheme": "dark"},
    # What a page is given when the desktop's window is zoomed to 200%.
    "zoomed": {"viewport": {"width": 640, "height": 400}, "device_scale_factor": 2},
    "phone": {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True},
}


def launch(playwright):
    flags = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-gpu"]
    return playwright.chromium.launch(executable_path=program("chromium"), args=flags)


def box(page, name):
    """A node, dataset or project in the drawing."""
    return page.locator(f'.vertex:has(> title:text-is("{name}"))')


def listed(page, title):
    """The names in one list of the selection's details."""
    return page.locator(f'.details > div:has(> h4:text-matches("^{title} .[0-9]")) a.entry')


def label_size(page):
    """The size of the drawing's names on the screen, in pixels."""
    return page.locator(".vertex text").first.evaluate(
        "it => parseFloat(getComputedStyle(it).fontSize) * it.getScreenCTM().a"
    )


def style(locator, name):
    return locator.evaluate("(it, name) => getComputedStyle(it)[name]", name)


def is_wider_than_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth") > page.viewport_size["width"]


def least_contrast(page):
    """The lowest ratio, as WCAG defines it, between a text outside the drawing and its ground."""
    return page.evaluate("""() => {
      const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((it) => it / 255)
        .map((it) => (it <= 0.04045 ? it / 12.92 : ((it + 0.055) / 1.055) ** 2.4))
        .reduce((sum, it, at) => sum + it * [0.2126, 0.7152, 0.0722][at], 0.05);
      const ground = (it) => {
        const colour = getComputedStyle(it).backgroundColor;
        return colour.startsWith("rgba") ? ground(it.parentElement) : colour;
      };
      const hasText = (it) => [...it.childNodes].some((node) => node.data?.trim());
      const texts = [...document.querySelectorAll("body *")]
        .filter((it) => it.offsetParent && hasText(it));
      return Math.min(...texts.map((it) => {
        const ratio = light(getComputedStyle(it).color) / light(ground(it));
        return Math.max(ratio, 1 / ratio);
      }));
    }""")


def touch(page, *fingers):
    """Moves each finger from one (x, y) to another, as the screen itself reports it."""
    session = page.context.new_cdp_session(page)
    for step in range(9):
        points = [
            {"x": x + (to_x - x) * step / 8, "y": y + (to_y - y) * step / 8}
            for (x, y), (to_x, to_y) in fingers
        ]
        kind = "touchMove" if step else "touchStart"
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
