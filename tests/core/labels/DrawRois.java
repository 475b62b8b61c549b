import ij.gui.*;
import ij.io.*;
import java.awt.Point;
import java.io.*;

/** With "write FOLDER", saves ROIs of every kind. Then prints the pixels that ImageJ finds in each ROI in FOLDER. */
public class DrawRois {
    public static void main(String[] words) throws IOException {
        File folder = new File(words[1]);
        if (words[0].equals("write")) {
            float[] x = {5, 30, 45, 25, 10}, y = {5, 10, 25, 35, 20};
            float[] fineX = {5.3f, 40.7f, 33.1f, 8.9f}, fineY = {4.2f, 9.9f, 35.4f, 22.6f};
            PolygonRoi spline = new PolygonRoi(x, y, Roi.POLYGON);
            spline.fitSpline();
            ShapeRoi holed = new ShapeRoi(new Roi(3, 3, 50, 30)).not(new ShapeRoi(new OvalRoi(10, 8, 21, 16)));
            Object[] rois = {
                "rectangle", new Roi(4, 6, 20, 11),
                "oval", new OvalRoi(7, 3, 41, 28),
                "polygon", new PolygonRoi(x, y, Roi.POLYGON),
                "fine", new PolygonRoi(fineX, fineY, Roi.FREEROI),
                "holed", holed.or(new ShapeRoi(new Roi(18, 14, 4, 4))),
                "points", new PointRoi(x, y),
                "line", new Line(3, 7, 30, 7),
                "about_rounded", new Roi(4, 6, 40, 30, 16),
                "about_spline", spline,
                "about_ellipse", new EllipseRoi(8, 8, 50, 30, 0.5),
                "about_rotated", new RotatedRectRoi(10, 10, 45, 28, 11),
                "about_curved", new ShapeRoi(new java.awt.geom.Ellipse2D.Double(5, 5, 40, 30)),
            };
            for (int n = 0; n < rois.length; n += 2)
                RoiEncoder.save((Roi) rois[n + 1], new File(folder, rois[n] + ".roi").getPath());
        }
        for (File file : folder.listFiles((parent, name) -> name.endsWith(".roi"))) {
            StringBuilder line = new StringBuilder(file.getName());
            for (Point point : RoiDecoder.open(file.getPath()).getContainedPoints())
                line.append(" " + (point.y * 60 + point.x));
            System.out.println(line);
        }
    }
}
