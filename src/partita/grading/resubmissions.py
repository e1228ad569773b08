"""Decides which of a student's submissions is the newest, whatever order they are graded in."""

from dataclasses import dataclass, replace
from typing import Literal

_CLOCK_SLACK_S = 600
"""Files that were copied one after another have dates this close."""


@dataclass(frozen=True)
class Version:
    """One submission, and what is known of its age. This is a stored format."""

    sha256: str
    upload: int = 0
    """Canvas's id of its newest file, or 0."""
    changed_at: float = 0
    """The date of its newest file, or 0."""
    dated_by_moodle: bool = False
    """The date is from Moodle's own zip, so no copying has changed it."""
    download: str = ""
    """A hash that is equal for downloads that list the same files."""
    folder: str = ""
    """A hash that is equal for downloads from one folder on disk with the same students."""
    source: str = ""
    """The download's name, for the instructor."""

    def same_as(self, other: "Version") -> bool:
        uploads_differ = self.upload and other.upload and self.upload != other.upload
        return self.sha256 == other.sha256 and not uploads_differ


@dataclass(frozen=True)
class SubmissionHistory:
    """All the submissions of one student that have been seen. This is a stored format."""

    current: Version
    superseded: tuple[Version, ...] = ()
    rivals: tuple[Version, ...] = ()
    """The submissions that could be newer than the current one."""
    incomplete: bool = False
    """The current one may have replaced others before any history was kept."""

    def knows(self, version: Version) -> bool:
        return any(map(version.same_as, (self.current, *self.superseded, *self.rivals)))

    def after(
        self, new: Version, *, chosen: bool = False, unordered: bool = False
    ) -> "SubmissionHistory":
        """Adds a submission.

        Where the order is unknown, one that the instructor has `chosen` is the newest.
        `unordered` says that being graded later is no sign of being newer.
        """
        if new.same_as(self.current):
            return self._with_current(self.current) if chosen and self.rivals else self
        age = self._age(new, unordered)
        if age == "newer" or (age == "unknown" and chosen):
            return self._with_current(new)
        if age == "older":
            return replace(self, superseded=_adding(self.superseded, new))
        return replace(self, rivals=_adding(self.rivals, new))

    def _with_current(self, new: Version) -> "SubmissionHistory":
        others = (*self.superseded, *self.rivals, self.current)
        return SubmissionHistory(new, tuple(each for each in others if not each.same_as(new)))

    def _age(self, new: Version, unordered: bool) -> Literal["newer", "older", "unknown"]:
        current = self.current
        newest_upload = max(each.upload for each in (current, *self.superseded))
        if new.upload and new.upload < newest_upload:
            return "older"
        if current.upload and new.upload > newest_upload:
            return "newer"
        if any(map(new.same_as, self.rivals)):
            return "unknown"
        dated = bool(new.changed_at and current.changed_at)
        later = dated and new.changed_at > current.changed_at
        edited_in_place = bool(new.folder) and new.folder == current.folder
        if seen := [each for each in self.superseded if each.same_as(new)]:
            # It is an old download again, unless the student went back to an earlier version.
            if later and edited_in_place:
                return "newer"
            unchanged = any(
                each.upload or each.download == new.download or each.changed_at >= new.changed_at
                for each in seen
            )
            return "unknown" if later and not unchanged else "older"
        by_moodle = new.dated_by_moodle and current.dated_by_moodle
        if dated and by_moodle and new.changed_at != current.changed_at:
            return "newer" if later else "older"
        if unordered:
            return "unknown"
        if dated and new.changed_at < current.changed_at - _CLOCK_SLACK_S and not edited_in_place:
            return "unknown"
        return "newer"


def _adding(versions: tuple[Version, ...], new: Version) -> tuple[Version, ...]:
    return versions if any(map(new.same_as, versions)) else (*versions, new)
