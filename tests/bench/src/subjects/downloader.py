"""Has chat-downloader parse and print a dump as replay pages, with no network.

Writes its CPU seconds and the number of messages to standard error.
"""

import json
import sys
import time

from chat_downloader.formatting.format import ItemFormatter
from chat_downloader.sites.youtube import YouTubeChatDownloader
from chat_downloader.utils.core import safe_print

PAGE = 50


def page(actions: list[str]) -> str:
    more = '[{"liveChatReplayContinuationData":{"continuation":"next"}}]'
    chat = f'{{"continuations":{more},"actions":[{",".join(actions)}]}}'
    return f'{{"continuationContents":{{"liveChatContinuation":{chat}}}}}'


with open(sys.argv[1], encoding="utf-8") as dump:
    lines = dump.readlines()
pages = iter([page(lines[at : at + PAGE]) for at in range(0, len(lines), PAGE)] + [page([])])

site = YouTubeChatDownloader()
site._generate_headers = lambda _: {}
site._get_initial_info = lambda *_: [json.loads(next(pages))]
site._get_continuation_info = lambda *_, **__: json.loads(next(pages))
video = {"status": "past", "continuation_info": {"Top chat": "top", "Live chat": "all"}}
formatter = ItemFormatter()

count = 0
start = time.process_time()
for item in site._get_chat_messages(video, {}, {"message_groups": ["all"]}):
    safe_print(formatter.format(item, format_name="youtube"), flush=True)
    count += 1
print(time.process_time() - start, count, file=sys.stderr)
