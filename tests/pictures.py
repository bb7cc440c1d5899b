"""Real image files for tests, and the images that an agent sent."""

import base64
import io

from PIL import Image


def picture(width, height, kind="png", mode="RGB"):
    file = io.BytesIO()
    Image.new(mode, (width, height), "teal").save(file, kind)
    return file.getvalue()


def truncated():
    """It has the right first bytes and states its size. Only decoding it shows the damage."""
    whole = picture(300, 300)
    return whole[: len(whole) // 2]


def sizes(request):
    files = (io.BytesIO(base64.b64decode(image["source"]["data"])) for image in request.images)
    return [Image.open(file).size for file in files]
