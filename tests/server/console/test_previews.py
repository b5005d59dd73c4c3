"""Pictures, text, sound, video and PDFs, shown in the console."""

import io
import wave

from matplotlib.figure import Figure
from playwright.sync_api import expect

WHOLE_BROWSER = True

RECORD_A_CLIP = """async () => {
  const canvas = Object.assign(document.createElement("canvas"), { width: 64, height: 48 });
  const paint = setInterval(() => canvas.getContext("2d").fillRect(0, 0, 9, 9), 20);
  const recorder = new MediaRecorder(canvas.captureStream(), { mimeType: "video/webm" });
  const chunks = [];
  await new Promise((resolve) => {
    recorder.ondataavailable = ({ data }) => data.size && chunks.push(data) === 4 && resolve();
    recorder.start(50);
  });
  clearInterval(paint);
  return [...new Uint8Array(await new Blob(chunks).arrayBuffer())];
}"""


def picture(kind):
    file = io.BytesIO()
    Figure(figsize=(2, 1), dpi=50).savefig(file, format=kind)
    return file.getvalue()


def silence(seconds):
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((2, 2, 44100, 0, "NONE", ""))
        sound.writeframes(bytes(4 * 44100 * seconds))
    return file.getvalue()


def test_previews(console, docs):
    page = console.page
    docs.put("a.png", picture("png"))
    docs.put("a.txt", "\ufeffé\r\n".encode() + b"x" * 300_000)
    docs.put("a.wav", silence(120))
    docs.put("a.webm", bytes(page.evaluate(RECORD_A_CLIP)), content_type="video/webm")
    docs.put("broken.png", b"not a picture", content_type="image/png")
    docs.put("z.pdf", picture("pdf"))
    console.open(docs)

    def preview(key, selector):
        page.keyboard.press("Escape")
        console.press(key)
        return console.dialog.locator(f".preview {selector}")

    expect(preview("a.png", "img")).to_have_js_property("naturalWidth", 100)
    assert preview("a.txt", "pre").text_content() == "é\r\n".ljust(256_000 - 4, "x")
    expect(preview("a.webm", "video")).to_have_js_property("videoWidth", 64)
    expect(preview("broken.png", "h2")).to_have_text("No preview")
    audio = preview("a.wav", "audio")
    expect(audio).to_have_js_property("duration", 120)
    seek = (
        "a => new Promise(done => { a.onseeked = () => done(a.currentTime); a.currentTime = 110 })"
    )
    assert audio.evaluate(seek) == 110
    with page.expect_event("framenavigated", lambda frame: "chrome-extension:" in frame.url):
        expect(preview("z.pdf", "iframe")).to_be_visible()  # the extension is Chromium's viewer
