"""A terminal driver that passes Escape on at once.

Textual waits 100 ms or more to see whether an Escape begins a longer sequence. A hold cannot wait so long.
"""

import os
import select
from codecs import getincrementaldecoder

from textual._xterm_parser import XTermParser
from textual.drivers.linux_driver import LinuxDriver

_UNAMBIGUOUS = "\x1b[27u"
"""Escape in the kitty keyboard protocol."""
_GRACE = 0.005
"""Seconds for the rest of a sequence to arrive. If it comes later, the worst result is a hold."""


class PromptDriver(LinuxDriver):
    def run_input_thread(self) -> None:
        parser, decode = XTermParser(), getincrementaldecoder("utf-8")("replace").decode
        while not self.exit_event.is_set():
            if select.select([self.fileno], [], [], 0.1)[0]:
                data = os.read(self.fileno, 4096)
                if not data:
                    return
                text = decode(data)
                if text.endswith("\x1b") and not select.select([self.fileno], [], [], _GRACE)[0]:
                    text = text[:-1] + _UNAMBIGUOUS
                for event in parser.feed(text) if text else ():
                    self.process_message(event)
            for event in parser.tick():
                self.process_message(event)
