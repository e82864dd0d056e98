"""From the frames of a video to tracks, each of one person."""
