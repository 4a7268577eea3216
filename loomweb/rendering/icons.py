"""Line icons on a 24-unit grid, drawn inline so that they take the colour of their text."""

from django.utils.html import format_html
from django.utils.safestring import SafeString

RING = "M12 3a9 9 0 1 0 0 18a9 9 0 1 0 0-18"
PATHS = {
    "alert": "M12 4 2.5 20h19zM12 10v4.5M12 17.3v.1",
    "arrow-down": "M12 5v14M6 13l6 6 6-6",
    "arrow-right": "M5 12h14M13 6l6 6-6 6",
    "arrow-up": "M12 19V5M6 11l6-6 6 6",
    "ban": f"{RING}M5.7 5.7l12.6 12.6",
    "bell": "M4 17h16l-2-3v-4a6 6 0 0 0-12 0v4zM10 20.5h4",
    "branch": "M7 3v12a3 3 0 1 0 .1 0M17 9a2.5 2.5 0 1 0-.1 0M17 9c0 4-10 1-10 6",
    "changes": "M5 3h9l5 5v13H5zM12 8v6M9 11h6M9 17.5h6",
    "chat": "M6 4h12a3 3 0 0 1 3 3v7a3 3 0 0 1-3 3h-7l-5 4v-4a3 3 0 0 1-3-3V7a3 3 0 0 1 3-3",
    "check": "m5 12.5 4.5 4.5L19 7.5",
    "clip": "M15.5 7v9a3.5 3.5 0 0 1-7 0V6a2.5 2.5 0 0 1 5 0v9.5a1.2 1.2 0 0 1-2.4 0V8",
    "clock": f"{RING}M12 7v5l3.5 2",
    "copy": "M9 9h11v11H9zM5.5 15H4V4h11v1.5",
    "download": "M12 4v11M7 10l5 5 5-5M4 20h16",
    "edit": "m4 20 1-5L16 4l4 4L9 19zM13.5 6.5l4 4",
    "eye": "M2 12c5-9 15-9 20 0-5 9-15 9-20 0M12 9.5a2.5 2.5 0 1 0 0 5a2.5 2.5 0 1 0 0-5",
    "file": "M5 3h9l5 5v13H5zM14 3v5h5M9 13h6M9 17h4",
    "folder": "M3 5h6l2.5 3H21v11H3z",
    "fork": "M6 3v5l6 5 6-5V3M12 13v8",
    "inbox": "M3 13 6 5h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5",
    "info": f"{RING}M12 11v5.5M12 7.7v.1",
    "key": "M8 11a4.5 4.5 0 1 0 0 9a4.5 4.5 0 1 0 0-9M11.5 12.5 20 4M16.5 7.5l3 3",
    "lock": "M5 11h14v10H5zM8 11V7a4 4 0 0 1 8 0v4",
    "menu": "M4 7h16M4 12h16M4 17h16",
    "settings": "M4 7h9m4 0h3M4 17h3m4 0h9M15 4.5v5M9 14.5v5",
    "play": "M7 4.5v15L19 12z",
    "plus": "M12 5v14M5 12h14",
    "ring": "M12 6a6 6 0 1 0 0 12a6 6 0 1 0 0-12",
    "search": "M11 4a7 7 0 1 0 0 14a7 7 0 1 0 0-14M16 16l5 5",
    "sidebar": "M3 5h18v14H3zM9 5v14",
    "skill": "M13 3 5 13.5h6L10.5 21 19 10h-6.5z",
    "stop": "M6.5 6.5h11v11h-11z",
    "terminal": "m5 7 5 5-5 5M13 18h6",
    "theme": f"{RING}v18M12 9l4.6-4.6M12 14.3l7.4-7.4M12 19.6l8.8-8.8",
    "trash": "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
    "redo": "m16 4 4 4-4 4m4-4H10a6 6 0 0 0 0 12h5",
    "undo": "M8 4 4 8l4 4M4 8h10a6 6 0 0 1 0 12H9",
    "user": "M12 4a4 4 0 1 0 0 8a4 4 0 1 0 0-8M4.5 20.5c1.5-7 13.5-7 15 0",
    "x": "m6 6 12 12M18 6 6 18",
}


def icon(name: str) -> SafeString:
    return format_html(
        '<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d="{}"/></svg>', PATHS[name]
    )
