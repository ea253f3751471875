"""What a labeller does in Label Studio, with a real mouse and keyboard."""

WORDS = """(root, words) => {
    const nodes = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    while (nodes.nextNode()) {
        const start = nodes.currentNode.data.indexOf(words), range = new Range();
        if (start < 0) continue;
        range.setStart(nodes.currentNode, start);
        range.setEnd(nodes.currentNode, start + words.length);
        return range.getBoundingClientRect().toJSON();
    }
}"""


class Labeller:
    def __init__(self, browser, login, email=None, invitation=None):
        """Log in as the owner, or sign up by an invitation's path."""
        self.url, self.tab = login.url, browser.new_page(viewport={"width": 1500, "height": 1000})
        self.tab.set_default_timeout(90_000)
        self.tab.goto(login.url + (invitation or "/user/login"))
        self.tab.fill("#email", email or login.email)
        self.tab.fill("#password", login.password)
        self.tab.press("#password", "Enter")
        self.tab.wait_for_url(lambda url: "/user/" not in url)

    def settle(self):
        self.tab.wait_for_timeout(1000)

    def open_next_task(self, project):
        """Open the next task, and return the instructions that were shown first."""
        self.tab.goto(f"{self.url}/projects/{project}/data?labeling=1")
        self.tab.get_by_text("How sure are you?").wait_for()
        self.settle()
        self.settle()
        if not (dialog := self.tab.locator(".lsf-modal-ls_visible")).count():
            return ""
        instructions = dialog.inner_text()
        self.tab.keyboard.press("Escape")
        self.settle()
        return instructions

    def open_from_table(self, project, task):
        self.tab.goto(f"{self.url}/projects/{project}/data?task={task}")
        self.tab.get_by_text("How sure are you?").wait_for()
        self.settle()
        self.settle()

    def press(self, key):
        self.tab.keyboard.press(key)
        self.settle()

    def drag(self, start, end):
        self.tab.mouse.move(*start)
        self.tab.mouse.down()
        self.tab.mouse.move(*end, steps=8)
        self.tab.mouse.up()
        self.settle()

    def click_span(self, words):
        self.tab.locator(".htx-highlight", has_text=words).first.click()
        self.settle()

    def mark(self, words):
        self.tab.keyboard.press("1")
        place = self.tab.locator(".lsf-htx-richtext").evaluate(WORDS, words)
        middle = place["top"] + place["height"] / 2
        self.drag((place["left"] + 1, middle), (place["right"] - 1, middle))

    def on_photo(self, x, y):
        frame = self.tab.locator("img[alt=image]").bounding_box()
        return frame["x"] + x * frame["width"], frame["y"] + y * frame["height"]

    def draw_box(self, words, box):
        """Draw a box, and link it to the span."""
        self.tab.keyboard.press("2")
        self.drag(self.on_photo(*box[:2]), self.on_photo(*box[2:]))
        self.click_span(words)
        self.tab.keyboard.press("Alt+r")
        self.tab.mouse.click(*self.on_photo((box[0] + box[2]) / 2, (box[1] + box[3]) / 2))
        self.settle()

    def delete_boxes(self):
        self.tab.click("#Regions-draggable")
        self.settle()
        while (boxes := self.tab.locator(".lsf-outliner-item", has_text="Box")).count():
            boxes.first.click()
            self.settle()
            self.tab.keyboard.press("Backspace")
            self.settle()

    def draw_edge(self, earlier, later):
        self.click_span(earlier)
        self.tab.keyboard.press("Alt+r")
        self.click_span(later)

    def delete_first_edge(self):
        self.tab.click("#Relations-draggable")
        self.tab.locator(".lsf-relations__item").first.hover()
        self.tab.get_by_label("Delete Relation").first.click()
        self.settle()

    def submit(self, stars):
        self.tab.locator(".ant-rate-star").nth(stars - 1).click()
        with self.tab.expect_response(lambda reply: "/annotations" in reply.url and reply.status == 201):
            self.tab.get_by_role("button", name="Submit").first.click()
