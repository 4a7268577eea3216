import uuid
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from loomweb.trust.models import Project


class TurnState(models.TextChoices):
    """turns/states.py has the moves between these."""

    IDLE = "idle"
    RUNNING = "running"
    WAITING = "waiting"  # from a permission request until the turn has taken its answer


class Mode(models.TextChoices):
    ASK = "ask"
    AUTO = "auto"  # writes and confined commands run without asking


class Checkout(models.Model):
    """Loomweb's own record of a chat's clone. Nothing in the clone itself is believed."""

    folder = models.CharField(max_length=400)  # under $LOOMWEB_DATA
    package = models.TextField(blank=True)  # the project's folder within its repository
    branch = models.CharField(max_length=200)
    project_branch = models.TextField(blank=True)  # where new commits come from
    # Commits: the project's latest that came in, and the last that went to it and to its remote.
    fetched = models.CharField(max_length=64)
    delivered = models.CharField(max_length=64, blank=True)
    pushed = models.CharField(max_length=64, blank=True)

    @property
    def top(self) -> Path:
        return Path(settings.DATA, self.folder)

    @property
    def root(self) -> Path:
        return self.top / self.package


class WholeChats(models.Manager["Chat"]):
    def get_queryset(self) -> models.QuerySet["Chat"]:
        return super().get_queryset().filter(purge_after=None)


class Chat(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    project = models.ForeignKey(Project, models.CASCADE, related_name="chats")
    author = models.ForeignKey(User, models.CASCADE, related_name="chats")
    created = models.DateTimeField(default=timezone.now)
    updated = models.DateTimeField(default=timezone.now)
    checkout = models.OneToOneField(Checkout, models.PROTECT, null=True, blank=True)  # or in place

    title = models.CharField(max_length=200, blank=True)
    model = models.CharField(max_length=500, blank=True)  # empty for the author's preference
    effort = models.CharField(max_length=10, blank=True, default="", db_default="")
    shared = models.BooleanField(default=False)
    read_only = models.BooleanField(default=False)
    mode = models.CharField(max_length=10, choices=Mode, default=Mode.ASK, db_default=Mode.ASK)
    switched_off = models.JSONField(default=list)  # skills, by name
    mcp_off = models.JSONField(default=list, db_default=[])  # MCP servers, by name
    added_dirs = models.JSONField(default=list)
    grants = models.JSONField(default=list)  # what was allowed for the whole chat

    cost = models.BigIntegerField(default=0, db_default=0)  # as in `DailyUsage`
    has_unpriced = models.BooleanField(default=False, db_default=False)

    last_seq = models.PositiveIntegerField(default=0)
    last_job = models.PositiveIntegerField(default=0, db_default=0)
    notices = models.JSONField(default=list)  # what the log last said of the instructions
    loaded = models.CharField(max_length=64, blank=True)  # a digest of the last turn's items
    state = models.CharField(
        max_length=10, choices=TurnState, default=TurnState.IDLE, db_index=True
    )
    runner = models.CharField(max_length=100, blank=True)  # who alone may write the open turn
    asking = models.TextField(blank=True)  # the tool call that waits for an answer
    stopping = models.BooleanField(default=False)
    draft = models.TextField(blank=True)  # the reply so far, kept in case of a crash
    # Set while its log is being filled or removed, which hides the chat: see eventlog/bulk.py.
    purge_after = models.DateTimeField(null=True, blank=True)

    objects = WholeChats()
    with_hidden = models.Manager["Chat"]()

    class Meta:
        indexes = [models.Index(fields=["author", "-updated"])]

    def get_absolute_url(self) -> str:
        return f"/chats/{self.id}"

    @property
    def root(self) -> Path:
        return self.checkout.root if self.checkout else self.project.root


class Entry(models.Model):
    """One event in a chat's log."""

    chat = models.ForeignKey(Chat, models.CASCADE, related_name="entries", db_index=False)
    seq = models.PositiveIntegerField()
    type = models.CharField(max_length=40)
    frame = models.TextField()  # the JSON that clients are sent
    key = models.CharField(max_length=64, blank=True)  # of the queued message that it came from
    # JSON that only the model's server gets back, and so is no part of the frame.
    carried = models.TextField(blank=True, default="", db_default="")
    terms = models.TextField(blank=True, default="", db_default="")  # what chat search indexes

    class Meta:
        constraints = [models.UniqueConstraint(fields=["chat", "seq"], name="one_event_per_seq")]
        indexes = [
            models.Index(fields=["chat", "key"], condition=~models.Q(key=""), name="entry_by_key")
        ]


class QueuedMessage(models.Model):
    chat = models.ForeignKey(Chat, models.CASCADE, related_name="queue")
    text = models.TextField()
    key = models.CharField(max_length=64, blank=True)  # the client's, so that it may safely resend
    attachments = models.JSONField(default=list, db_default=[])  # their ids
    steers = models.BooleanField(default=False, db_default=False)  # it joins a running turn

    class Meta:
        ordering = ["id"]


class Job(models.Model):
    """A command that outlives its call. Its processes belong to one of Loomweb's, its holder."""

    chat = models.ForeignKey(Chat, models.CASCADE, related_name="jobs", db_index=False)
    number = models.PositiveIntegerField()
    command = models.TextField()
    started = models.DateTimeField(default=timezone.now)
    holder = models.CharField(max_length=100)
    record = models.PositiveBigIntegerField()  # the id of its call's record in the audit
    running = models.BooleanField(default=True, db_index=True)
    status = models.IntegerField(null=True)
    why = models.TextField(blank=True)  # what ended it or, while it runs, asks its holder to
    notes = models.TextField(blank=True)
    told = models.BooleanField(default=False)  # whether the model has heard of its end
    # The end of its output, now and as the model last read it, and how much came before each.
    output = models.TextField(blank=True)
    output_start = models.PositiveBigIntegerField(default=0)
    seen = models.TextField(blank=True)
    seen_start = models.PositiveBigIntegerField(default=0)

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(fields=["chat", "number"], name="one_job_per_number")
        ]


class McpRun(models.Model):
    """The latest run of an MCP server in a chat. It belongs to one of Loomweb's processes."""

    chat = models.ForeignKey(Chat, models.CASCADE, related_name="mcp_runs", db_index=False)
    name = models.TextField()
    digest = models.CharField(max_length=64)  # of the server's entry
    holder = models.CharField(max_length=100)
    running = models.BooleanField(default=True)
    failed = models.BooleanField(default=False)
    why = models.TextField(blank=True)  # what ended it or, while it runs, asks its holder to
    tools_digest = models.CharField(max_length=64, blank=True)  # empty until it has listed them
    tools = models.PositiveIntegerField(default=0)
    log = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["chat", "name"], name="one_run_per_server")]


class Preference(models.Model):
    user = models.OneToOneField(User, models.CASCADE, related_name="preference")
    model = models.CharField(max_length=500)
    instead_of = models.CharField(max_length=500, blank=True)  # a new LOOMWEB_MODEL overrides it


class NamedServer(models.Model):
    """An OpenAI-compatible server that an admin added. Its name is the prefix of its models'."""

    name = models.CharField(max_length=30, unique=True)
    url = models.CharField(max_length=300)
    encrypted_key = models.TextField(blank=True)  # for those who keep none of their own

    class Meta:
        ordering = ["name"]


class DailyUsage(models.Model):
    """It refers to no chat and no project, so that it outlives both."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    day = models.DateField(db_index=True)
    project_number = models.BigIntegerField()
    project = models.TextField()  # its path on that day
    model = models.TextField()
    key = models.CharField(max_length=10)  # whose: "own", "server" or "none"

    requests = models.BigIntegerField()
    input = models.BigIntegerField()
    output = models.BigIntegerField()
    cached = models.BigIntegerField()  # a part of the input
    cost = models.BigIntegerField()  # in billionths of a US dollar
    unpriced = models.BigIntegerField()  # the requests that the cost leaves out
    estimated = models.BigIntegerField()  # the requests whose server gave no count

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["user", "day", "project_number", "model", "key"], name="one_row_a_day"
            )
        ]


class Budget(models.Model):
    user = models.OneToOneField(User, models.CASCADE, related_name="+")
    amount = models.BigIntegerField()  # for each month, in billionths of a US dollar
