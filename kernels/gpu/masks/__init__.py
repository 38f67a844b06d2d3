"""The blobs of a thresholded map, and the rectangles around them.

1. One program thresholds each row. It also opens, dilates and keeps running sums.
2. Each run of pixels joins the first run that it touches above and below, all at once. No step has a fixed
   number of passes, so a spiral is one blob.
3. Atomic maxima find each blob's first and last pixel in each of its rows.
4. A warp drops every point that does not turn right, until the hull is left. Each lane then tries one side.
5. DB's score takes two reads of the running sums for each row of the box.
"""
