"""Text to a local model's tokens, and back."""

import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from jinja2 import TemplateError
from transformers import AutoTokenizer

from langgap.core.errors import InputError
from langgap.core.models.local.loading import ModelFiles, blame_model
from langgap.core.models.model import Request
from langgap.core.text.messages import Message

_THINKING = re.compile(r"<think>|\[THINK\]|enable_thinking|reasoning_(content|effort)")
# A tokenizer with no limit states a huge one.
_NO_LIMIT = 10**9


class Tokenizer:
    """A model's tokenizer and chat template. Several threads may use it at once."""

    def __init__(self, files: ModelFiles) -> None:
        self._name = files.name
        # Each call sets options on the shared Rust tokenizer before it encodes.
        self._lock = threading.Lock()
        with blame_model(files.name, "has no usable tokenizer"):
            self._inner: Any = AutoTokenizer.from_pretrained(
                files.folder, local_files_only=True, trust_remote_code=False
            )
        # Without its files a tokenizer still loads, with next to no vocabulary.
        sources = [*self._inner.vocab_files_names.values()]
        if sources and not any((files.folder / s).is_file() for s in [*sources, "tokenizer.json"]):
            raise InputError(f"hf:{files.name} has no tokenizer. Save it beside the weights.")

        added = self._inner.added_tokens_decoder
        self._control_ids = {index for index, token in added.items() if token.special}
        self._control_ids.discard(self._inner.unk_token_id)
        self.end_id: int | None = self._inner.eos_token_id
        self.pad_id: int | None = self._inner.pad_token_id
        limit = int(self._inner.model_max_length)
        self.limit = limit if limit < _NO_LIMIT else None

        self.is_chat = bool(self._inner.chat_template)
        self.thinks = self._has_system_role = False
        self.reply_opening = ""  # The start of the reply that the template writes for the model.
        if self.is_chat:
            with blame_model(files.name, "has a chat template that fails"):
                self._read_template()

    def encode_prompt(self, request: Request) -> list[int]:
        """Return all the tokens that the model reads before it replies."""
        messages = request.messages
        if not self.is_chat:
            return self.encode_text("\n\n".join(each.content for each in messages), is_whole=True)
        if not self._has_system_role:
            messages = _without_system_role(messages)
        with self._lock, blame_model(self._name, "has a chat template that fails"):
            return list(self._chat(messages, return_dict=False, sanitize_control_tokens=True))

    def encode_context(self, text: str) -> list[int]:
        """Return the tokens that a continuation follows. After nothing, a new text begins."""
        return self.encode_text(text, is_whole=True) or [self.end_id or 0]

    def encode_text(self, text: str, *, is_whole: bool = False) -> list[int]:
        """Encode text as text. A whole input also gets the model's start and end tokens."""
        with self._lock:
            encoded = self._inner(
                text,
                add_special_tokens=is_whole,
                split_special_tokens=True,
                return_special_tokens_mask=True,
            )
            ids: list[int] = []
            for index, is_added in zip(
                encoded["input_ids"], encoded["special_tokens_mask"], strict=True
            ):
                if index in self._control_ids and not is_added:
                    # T5 has "</s>" in its ordinary vocabulary too, so it must be spelled out.
                    characters = list(self._inner.convert_ids_to_tokens(index))
                    ids += self._inner.convert_tokens_to_ids(characters)
                else:
                    ids.append(index)
            return ids

    def decode(self, ids: Sequence[int], *, keep_special: bool = True) -> str:
        with self._lock:
            text: str = self._inner.decode(
                ids, skip_special_tokens=not keep_special, clean_up_tokenization_spaces=False
            )
        return text

    def unreadable_share(self, text: str) -> float | None:
        """Return the share of letters that encoding loses, or None if there are no letters."""
        letters = _letters(text)
        if not letters:
            return None
        kept = _letters(self.decode(self.encode_text(text), keep_special=False))
        return (letters - kept).total() / letters.total()

    def _read_template(self) -> None:
        system, hello = Message("system", "The system message."), Message("user", "Hello")
        self.thinks = bool(_THINKING.search(self._inner.get_chat_template()))
        if opening := re.search(r"<think>\s*\Z", self._chat([hello], tokenize=False)):
            self.thinks, self.reply_opening = True, opening[0]
        # A template without a system role either refuses the message or silently drops it.
        with suppress(TemplateError):
            self._has_system_role = system.content in self._chat([system, hello], tokenize=False)

    def _chat(self, messages: Sequence[Message], **options: bool) -> Any:
        turns = list(map(asdict, messages))
        return self._inner.apply_chat_template(turns, add_generation_prompt=True, **options)


def _without_system_role(messages: Sequence[Message]) -> list[Message]:
    """Put each system message at the start of the user's next one."""
    turns, opening = [], ""
    for message in messages:
        if message.role == "assistant":
            turns.append(message)
        elif message.role == "system":
            opening += f"{message.content}\n\n"
        else:
            turns.append(Message("user", opening + message.content))
            opening = ""
    return turns


def _letters(text: str) -> Counter[str]:
    # A letter that the tokenizer only normalises or lowercases is still read.
    return Counter(filter(str.isalpha, unicodedata.normalize("NFKC", text).casefold()))
