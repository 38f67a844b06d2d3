"""The blobs of a thresholded map, and the rectangles around them."""
