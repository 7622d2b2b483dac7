"""Ask a knack server through OpenAI's client: python chat.py URL REQUEST, with KNACK_TOKEN set."""

import os
import sys

from openai import OpenAI

url, request = sys.argv[1:]
client = OpenAI(base_url=f"{url}/v1", api_key=os.environ["KNACK_TOKEN"])
for chunk in client.chat.completions.create(model="knack", messages=[{"role": "user", "content": request}], stream=True):
    print(chunk.choices[0].delta.content or "", end="", flush=True)
print()
